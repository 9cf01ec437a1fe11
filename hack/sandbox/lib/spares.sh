# shellcheck shell=bash
# The addon nodes: two more nodes, which a test may freeze or power off. Only pods that ask go there.

SPARE_NODES=(node-2 node-3)

require_spare() {
  [[ " ${SPARE_NODES[*]} " == *" $1 "* ]] || misuse
  require_addon nodes
}

add_nodes() {
  local node
  # A node counts as lost after 15 seconds, where Kubernetes waits 50.
  on_node halt controller-manager
  on_node start_controllers --node-monitor-grace-period=15s --node-monitor-period=1s --node-eviction-rate=1
  for node in "${SPARE_NODES[@]}"; do boot_spare "$node"; done
  for node in "${SPARE_NODES[@]}"; do await_spare "$node"; done
}

# boot_spare NODE also runs a cable from its bridge to the main node's.
boot_spare() {
  local node=$1
  ! running "$node" || return 0
  boot "$node" join_network
  await "process 1 of $node" first_process "$node"
  await "the last cable of $node to go" no_cable "$node"
  ip link add "$node" netns "$(first_process "$MAIN_NODE")" type veth peer name uplink netns "$(first_process "$node")"
  inside ip link set "$node" master cni0 up
}

no_cable() { ! inside ip link show "$1"; }

join_network() {
  await "the cable" ip link set uplink master cni0 up
  ip route add default via "$MAIN_IP"
}

# A node that was off only for a moment has never stopped being Ready, so ask its kubelet too.
await_spare() {
  await "the kubelet of $1" kubectl get --request-timeout=2s --raw "/api/v1/nodes/$1/proxy/healthz"
  await_node "$1"
}
