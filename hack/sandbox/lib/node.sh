# shellcheck shell=bash
# The node: the control plane, the kubelet and every pod, in network, mount, process and cgroup
# namespaces of their own. It has no route out. Two Unix sockets are its only doors.

# forward NAME FROM TO relays connections between two socat addresses.
forward() { launch "$1" socat -b 65536 "$2,fork,backlog=1024" "$3"; }

start_node() {
  create_cgroups
  launch node unshare --net --mount --pid --uts --fork --kill-child --mount-proc "$SELF" _call enter_node
  forward api-door "TCP-LISTEN:$API_PORT,bind=127.0.0.1,reuseaddr,nodelay" UNIX-CONNECT:api.sock
  forward temporal-door UNIX-LISTEN:temporal.sock "TCP:127.0.0.1:$TEMPORAL_PORT,nodelay"
}

await_node() {
  await "the node" node_settled
  running node || die "the node stopped; see $STATE/log/node.log"
  await "the default service account" kubectl get serviceaccount default
  # A resource that no real machine has, for tests of pods that wait for a free one.
  kubectl patch node sandbox --subresource=status --patch '{"status": {"capacity": {"sandbox/gpu": "8"}}}' >/dev/null
}

node_settled() { ended node || kubectl wait --for=condition=Ready node/sandbox --timeout=5s; }

# A cgroup namespace is rooted where its maker stands, so the node moves first.
enter_node() {
  join_cgroups
  exec unshare --cgroup "$SELF" _call run_node
}

# run_node is process 1 of the namespaces: when it ends, every pod and daemon ends with it.
run_node() {
  isolate_files
  isolate_network

  launch etcd etcd --data-dir /run/etcd --quota-backend-bytes $((8 << 30))
  launch containerd containerd --config containerd.toml
  forward node-api-door UNIX-LISTEN:api.sock "TCP:127.0.0.1:$API_PORT,nodelay"
  forward api-service TCP-LISTEN:443,reuseaddr,nodelay "TCP:127.0.0.1:$API_PORT,nodelay"
  forward node-temporal-door "TCP-LISTEN:7233,bind=$NODE_IP,reuseaddr,nodelay" UNIX-CONNECT:temporal.sock
  start_apiserver

  local image client=(--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --kube-api-qps=500 --kube-api-burst=1000)
  launch controller-manager kube-controller-manager "${client[@]}" \
    --service-account-private-key-file=service-accounts.key --root-ca-file=tls.crt
  launch scheduler kube-scheduler "${client[@]}"

  await containerd ctr version
  for image in "$(tool_dir base-images)"/*.tar; do ctr --namespace k8s.io images import "$image"; done
  launch dns dnsmasq --keep-in-foreground --conf-file=/dev/null --user=root --no-resolv --no-hosts --addn-hosts=/run/services --local=/#/
  launch dns-publisher "$SELF" _call publish_services
  launch kubelet kubelet --config=kubelet.yaml --kubeconfig=kubeconfig --node-ip="$NODE_IP" \
    --root-dir="$STATE/node/kubelet" --cert-dir="$STATE/node/pki"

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
  hostname sandbox
  rm -f /etc/hosts /etc/resolv.conf
  printf '127.0.0.1 localhost\n%s sandbox\n' "$NODE_IP" >/etc/hosts
  echo "nameserver $NODE_IP" >/etc/resolv.conf
  touch /run/services
  ip link set lo up
  ip address add "$API_SERVICE_IP/32" dev lo
  # A bridge with no hardware address of its own changes it as pods come and go, which stalls their connections.
  ip link add cni0 address 02:00:00:00:00:01 type bridge
  ip address add "$NODE_IP/22" dev cni0
  ip link set cni0 up
}

# There is no kube-proxy, so a Service's name resolves straight to its pods.
publish_services() {
  local hosts
  while :; do
    kubectl get endpointslices --all-namespaces --watch --output-watch-events --output json |
      jq --null-input --raw-output --unbuffered --from-file "$HERE/config/services.jq" |
      while read -r hosts; do
        echo "${hosts//;/$'\n'}" >/run/services.new
        mv /run/services.new /run/services
        kill -HUP "$(pid_of dns)"
      done || say "lost the watch on Services"
    sleep 1
  done
}

import_image() {
  [[ -r $1 ]] || die "cannot read $1"
  inside ctr --namespace k8s.io images import - <"$1" >/dev/null
}
