FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
WORKDIR /src
COPY . .
RUN sh docker/install.sh /opt/switchpoint

FROM python:3.13-slim
RUN useradd --uid 10001 --user-group --no-create-home switchpoint \
 && install -d -o switchpoint -g switchpoint /data /keys /var/cache/switchpoint
COPY --from=build /opt/switchpoint /opt/switchpoint
ENV PATH=/opt/switchpoint/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/switchpoint \
    SWITCHPOINT_HOST=0.0.0.0 \
    SWITCHPOINT_DATA_DIR=/data \
    SWITCHPOINT_API_KEY_FILE=/keys/api-key
USER switchpoint
# The machine code is for the processor that builds the image. Another kind compiles its own.
RUN python -m service.kernels
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s \
  CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
ENTRYPOINT ["switchpoint"]
CMD ["serve"]
