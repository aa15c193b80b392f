# Gives the learner the GPU; the actors keep the lite image.
#   docker compose -f compose.yaml -f compose.gpu.yaml up --build
# For a K80, P100 or V100, set SNAKEPIT_FLAVOUR=legacy.

services:
  learner:
    build:
      args:
        FLAVOUR: ${SNAKEPIT_FLAVOUR:-cuda}
    environment:
      SNAKEPIT_RUN_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }
