apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failSwapOn: false
oomScoreAdj: 0
maxPods: 250
clusterDNS: ["@NODE_IP@"]
clusterDomain: cluster.local
resolvConf: ""
podLogsDir: "@STATE@/node/pod-logs"
containerLogMaxSize: "@LOG_MAX_SIZE@"
volumePluginDir: "@STATE@/node/volume-plugins"
# An image that is collected cannot be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
# The kubelet's port is reachable only from the node's own network namespace.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
