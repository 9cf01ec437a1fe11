# shellcheck shell=bash
# The main node, which runs the control plane and DNS beside its pods. Two Unix sockets are its only doors.

CONTROL_CLIENT=(--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --kube-api-qps=500 --kube-api-burst=1000)

# forward NAME FROM TO relays connections between two socat addresses.
forward() { launch "$1" socat -b 65536 "$2,fork,backlog=1024" "$3"; }

start_main_node() {
  boot "$MAIN_NODE" start_control_plane
  forward api-door "TCP-LISTEN:$API_PORT,bind=127.0.0.1,reuseaddr,nodelay" UNIX-CONNECT:api.sock
  forward temporal-door UNIX-LISTEN:temporal.sock "TCP:127.0.0.1:$TEMPORAL_PORT,nodelay"
}

await_main_node() {
  await_node "$MAIN_NODE"
  await "the default service account" kubectl get serviceaccount default
  # A resource that no real machine has, for tests of pods that wait for a free one.
  kubectl patch node "$MAIN_NODE" --subresource=status --patch '{"status": {"capacity": {"sandbox/gpu": "8"}}}' >/dev/null
}

start_control_plane() {
  ip address add "$API_SERVICE_IP/32" dev lo
  launch etcd etcd --data-dir /run/etcd --quota-backend-bytes $((8 << 30))
  forward node-api-door UNIX-LISTEN:api.sock "TCP:127.0.0.1:$API_PORT,nodelay"
  forward api-service TCP-LISTEN:443,reuseaddr,nodelay "TCP:127.0.0.1:$API_PORT,nodelay"
  forward node-temporal-door "TCP-LISTEN:7233,bind=$MAIN_IP,reuseaddr,nodelay" UNIX-CONNECT:temporal.sock
  start_apiserver
  start_controllers
  launch scheduler kube-scheduler "${CONTROL_CLIENT[@]}"

  touch /run/services
  launch dns dnsmasq --keep-in-foreground --conf-file=/dev/null --user=root --no-resolv --no-hosts --addn-hosts=/run/services --local=/#/
  launch dns-publisher "$SELF" _call publish_services
}

# start_controllers [FLAG...]
# shellcheck disable=SC2120 # the addon nodes passes flags, through on_node
start_controllers() {
  launch controller-manager kube-controller-manager "${CONTROL_CLIENT[@]}" \
    --service-account-private-key-file=service-accounts.key --root-ca-file=tls.crt "$@"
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
