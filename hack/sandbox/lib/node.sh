# shellcheck shell=bash
# A node: a kubelet, containerd and their pods, in network, mount, process and cgroup namespaces of
# their own. It has no route out.

# node_number NODE is 1 for the main node, 2 for node-2, and so on.
node_number() { if [[ $1 == "$MAIN_NODE" ]]; then echo 1; else echo "${1#node-}"; fi; }

# node_ip NODE [OFFSET] is the first address of the node's own /22, or of a later /24 in it. All share one /20.
node_ip() { echo "10.244.$((($(node_number "$1") - 1) * 4 + ${2:-0})).1"; }

# node_dir NODE is its disk, which outlives a power cut.
node_dir() { echo "$STATE/nodes/$1"; }

# boot NODE FUNCTION starts a node, which calls FUNCTION before it starts its kubelet.
boot() {
  local node=$1 dir log_size=${SANDBOX_LOG_MAX_SIZE:-2Gi}
  [[ $node == "$MAIN_NODE" ]] || log_size=1Mi # so that a test can see a log rotate
  dir=$(node_dir "$node")
  mkdir -p "$dir/cni"
  render_for "$node" containerd.toml >"$dir/containerd.toml"
  SANDBOX_LOG_MAX_SIZE=$log_size render_for "$node" kubelet.yaml >"$dir/kubelet.yaml"
  render_for "$node" network.conflist >"$dir/cni/network.conflist"
  sed "s|//127.0.0.1:|//$MAIN_IP:|" "$STATE/kubeconfig" >"$dir/kubeconfig"
  create_cgroups "$node"
  launch "$node" unshare --net --mount --pid --uts --fork --kill-child --mount-proc "$SELF" _call enter_node "$@"
}

# render_for NODE FILE
render_for() {
  render "$2" | sed -e "s|@NODE_DIR@|$(node_dir "$1")|g" -e "s|@NODE_IP@|$(node_ip "$1")|g" -e "s|@LAST_POD_IP@|$(node_ip "$1" 3)|g"
}

power_off() {
  thaw_cgroups "$1" # under cgroup v1, a frozen process cannot even die
  halt "$1"
  remove_cgroups "$1"
}

await_node() {
  await "node $1" node_settled "$1"
  running "$1" || die "node $1 stopped; see $STATE/log/$1.log"
}

node_settled() { ended "$1" || kubectl wait --for=condition=Ready "node/$1" --timeout=5s; }

# A cgroup namespace is rooted where its maker stands, so the node moves first.
enter_node() {
  join_cgroups "$1"
  exec unshare --cgroup "$SELF" _call run_node "$@"
}

# run_node is process 1 of the namespaces: when it ends, every pod and daemon ends with it.
run_node() {
  local node=$1 prepare=$2 dir image spare=()
  dir=$(node_dir "$node")
  isolate_files
  isolate_network "$node"
  launch "$node-containerd" containerd --config "$dir/containerd.toml"
  "$prepare"

  await containerd ctr version
  for image in "$(tool_dir base-images)"/*.tar; do ctr --namespace k8s.io images import "$image"; done
  [[ $node == "$MAIN_NODE" ]] || spare=(--node-labels=sandbox/spare=true --register-with-taints=sandbox/spare=true:NoSchedule)
  launch "$node-kubelet" kubelet --config="$dir/kubelet.yaml" --kubeconfig="$dir/kubeconfig" --node-ip="$(node_ip "$node")" \
    --root-dir="$dir/kubelet" --cert-dir="$dir/pki" "${spare[@]}"

  # Waiting also reaps the orphans that fall to process 1.
  while :; do sleep infinity; done
}

# isolate_files keeps what the kubelet changes (mounts, cgroups, kernel settings) from the host.
isolate_files() {
  local dir setting file
  mount --make-rshared /
  for dir in /run /var/lib /var/log; do mount -t tmpfs tmpfs "$dir"; done
  mount_cgroups
  # The kubelet insists on these values, and writes any that it finds different.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done
  mkdir -p /run/etc/{upper,work}
  mount -t overlay overlay -o lowerdir=/etc,upperdir=/run/etc/upper,workdir=/run/etc/work /etc
}

isolate_network() {
  local node=$1
  hostname "$node"
  rm -f /etc/hosts /etc/resolv.conf
  printf '127.0.0.1 localhost\n%s %s\n' "$(node_ip "$node")" "$node" >/etc/hosts
  echo "nameserver $MAIN_IP" >/etc/resolv.conf
  ip link set lo up
  # A bridge with no hardware address of its own changes it as pods come and go, which stalls their connections.
  ip link add cni0 address "02:00:00:00:00:0$(node_number "$node")" type bridge
  ip address add "$(node_ip "$node")/20" dev cni0
  ip link set cni0 up
}

# import_image FILE [NODE]
import_image() {
  [[ -r $1 ]] || die "cannot read $1"
  inside_node "${2:-$MAIN_NODE}" ctr --namespace k8s.io images import - <"$1" >/dev/null
}
