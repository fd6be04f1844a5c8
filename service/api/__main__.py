"""Prints the OpenAPI document."""

import json

from service.api.app import create_app

if __name__ == "__main__":
    print(json.dumps(create_app().openapi(), indent=2))
