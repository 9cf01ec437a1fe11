apiVersion: config.trainer.kubeflow.org/v1alpha1
kind: Configuration
health: {healthProbeBindAddress: "127.0.0.1:8085"}
metrics: {bindAddress: "0"}
webhook: {host: 127.0.0.1, port: 9446}
certManagement: {enable: false}
