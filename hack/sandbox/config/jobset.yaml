apiVersion: config.jobset.x-k8s.io/v1alpha1
kind: Configuration
health: {healthProbeBindAddress: "127.0.0.1:8083"}
metrics: {bindAddress: "0"}
webhook: {host: 127.0.0.1, port: 9444, certDir: "@STATE@"}
internalCertManagement: {enable: false}
leaderElection: {leaderElect: false}
