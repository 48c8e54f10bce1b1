# Any image with Python 3.11 or newer, and its venv module, can be the base.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
LABEL pparm-smc.stage=build
# With wheels in build/wheels, "--no-index --find-links /src/build/wheels" needs no network.
ARG PIP_OPTIONS=
COPY . /src
RUN python3 -m venv /opt/pparm && /opt/pparm/bin/pip install --no-cache-dir ${PIP_OPTIONS} /src
# COPY keeps the checkout's permissions, which may shut out other users.
RUN install -m 755 /src/scripts/compose-entry /opt/pparm/bin/ && chmod -R a+rX /opt/pparm

FROM ${BASE_IMAGE}
LABEL pparm-smc.stage=run
RUN useradd --uid 10001 party && install -d -o party /party /cards
COPY --from=build /opt/pparm /opt/pparm
ENV PATH=/opt/pparm/bin:$PATH
USER 10001
HEALTHCHECK --interval=5s --timeout=20s --start-period=60s CMD ["pparm", "party", "health", "/party"]
ENTRYPOINT ["pparm"]
CMD ["party", "serve", "/party"]
