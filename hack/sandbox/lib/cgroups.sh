# shellcheck shell=bash
# Each node gets a cgroup of its own and sees it as the root, so its kubelet touches no other.

CGROUP_FS=/sys/fs/cgroup
V2_CONTROLLERS=(cpu cpuset memory pids)

cgroup_v2() { [[ -e $CGROUP_FS/cgroup.controllers ]]; }

# v1_hierarchies prints "controllers path" for each one that this process is in.
v1_hierarchies() { awk -F: '$2 != "" { print $2, $3 }' /proc/self/cgroup; }

check_cgroups() {
  local controller
  if ! cgroup_v2; then
    [[ -w $CGROUP_FS/memory ]] || die "needs writable cgroups under $CGROUP_FS"
    return
  fi
  [[ -w $CGROUP_FS ]] || die "needs writable cgroups under $CGROUP_FS"
  for controller in "${V2_CONTROLLERS[@]}"; do
    grep -qw "$controller" "$CGROUP_FS/cgroup.controllers" || die "needs the $controller controller of cgroup v2, which $CGROUP_FS lacks"
  done
}

# create_cgroups NODE lists each one in $STATE/cgroups/NODE before making it, so that down finds them all.
# Under v1 they are children of the caller's. Under v2 a cgroup with processes cannot hand
# controllers down, so it is a child of the root.
create_cgroups() {
  local name=runtender-$1 list=$STATE/cgroups/$1 controllers path dir
  if cgroup_v2; then
    # systemd turns a controller on only when one of its own units needs it.
    echo "${V2_CONTROLLERS[@]/#/+}" >"$CGROUP_FS/cgroup.subtree_control" ||
      die "cannot turn on the cgroup controllers; in a container, first move its processes out of $CGROUP_FS itself"
    echo "$CGROUP_FS/$name"
  else
    v1_hierarchies | while read -r controllers path; do
      dir=$CGROUP_FS/${controllers#name=}${path%/}
      [[ ! -d $dir ]] || echo "$dir/$name"
    done
  fi >"$list"

  while read -r dir; do
    mkdir -p "$dir"
    # A v1 cpuset takes no process until it has been given processors and memory.
    if ! cgroup_v2 && [[ -e $dir/cpuset.cpus ]]; then
      cat "$dir/../cpuset.cpus" >"$dir/cpuset.cpus"
      cat "$dir/../cpuset.mems" >"$dir/cpuset.mems"
    fi
    # By default the whole cluster would weigh as much as one thread of a compiler beside it.
    [[ ! -e $dir/cpu.shares ]] || echo 4096 >"$dir/cpu.shares"
    [[ ! -e $dir/cpu.weight ]] || echo 400 >"$dir/cpu.weight"
  done <"$list"
}

join_cgroups() {
  local dir
  while read -r dir; do echo $$ >"$dir/cgroup.procs"; done <"$STATE/cgroups/$1"
}

freeze_cgroups() { set_freezer "$1" FROZEN 1; }

thaw_cgroups() { set_freezer "$1" THAWED 0; }

# set_freezer NODE V1_STATE V2_STATE
set_freezer() {
  local dir
  [[ -e $STATE/cgroups/$1 ]] || return 0
  while read -r dir; do
    [[ ! -e $dir/freezer.state ]] || echo "$2" >"$dir/freezer.state"
    [[ ! -e $dir/cgroup.freeze ]] || echo "$3" >"$dir/cgroup.freeze"
  done <"$STATE/cgroups/$1"
}

# mount_cgroups hides the host's tree. It runs in the node's mount and cgroup namespaces.
mount_cgroups() {
  if cgroup_v2; then mount_cgroups_v2; else mount_cgroups_v1; fi
}

mount_cgroups_v1() {
  local controllers dir controller
  mount -t tmpfs tmpfs "$CGROUP_FS"
  v1_hierarchies | while read -r controllers _; do
    dir=$CGROUP_FS/${controllers#name=}
    mkdir "$dir"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$dir"
    [[ $controllers == *,* ]] || continue
    for controller in ${controllers//,/ }; do ln -s "$controllers" "$CGROUP_FS/$controller"; done
  done
}

mount_cgroups_v2() {
  umount --lazy "$CGROUP_FS"
  mount -t cgroup2 cgroup2 "$CGROUP_FS"
  mkdir -p "$CGROUP_FS/daemons"
  echo $$ >"$CGROUP_FS/daemons/cgroup.procs"
  echo "${V2_CONTROLLERS[@]/#/+}" >"$CGROUP_FS/cgroup.subtree_control"
}

remove_cgroups() {
  local dir
  [[ -e $STATE/cgroups/$1 ]] || return 0
  while read -r dir; do
    [[ ! -d $dir ]] || await "the removal of $dir" find "$dir" -depth -type d -delete
  done <"$STATE/cgroups/$1"
  rm "$STATE/cgroups/$1"
}
