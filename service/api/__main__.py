"""Prints the OpenAPI document."""

import json

from service.api.app import routed
from service.config import Config

if __name__ == "__main__":
    print(json.dumps(routed(Config()).openapi(), indent=2))
