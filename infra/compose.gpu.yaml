# Gives the trainer a GPU. The host needs NVIDIA's driver and container toolkit.
services:
  trainer:
    image: adversem:gpu
    build: {context: .., dockerfile: infra/Dockerfile, target: gpu}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
