apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failSwapOn: false
oomScoreAdj: 0
maxPods: 250
clusterDNS: ["@MAIN_IP@"]
clusterDomain: cluster.local
resolvConf: ""
podLogsDir: "@NODE_DIR@/pod-logs"
containerLogMaxSize: "@LOG_MAX_SIZE@"
volumePluginDir: "@NODE_DIR@/volume-plugins"
# Renewed every 3 seconds, which is well within the time after which the addon nodes counts a node as lost.
nodeLeaseDurationSeconds: 12
# One test's slow pull must not hold up another's.
serializeImagePulls: false
# An image that is collected cannot be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
# The kubelet's port is reachable only from the nodes' own network.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
