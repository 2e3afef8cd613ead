# shellcheck shell=bash
# What the checks are written with. Host N is the adapter softN, with its IPoIB interface in the network namespace hostN.

hosts=(0 1 2 3)
leaves=(leaf0000 leaf0001 leaf0002 leaf0003) # each host's, at port 1
logs=/rig/logs

# check TITLE COMMAND...: prints one line, with whatever the command noted. The first failure ends the run.
check() {
    local began=$SECONDS status
    : >/run/notes
    echo "== $1" >>$logs/checks.log
    (
        exec {trace}>&2
        BASH_XTRACEFD=$trace PS4='+ $SECONDS '
        set -ex
        "${@:2}"
    ) >>$logs/checks.log 2>&1
    status=$?
    printf '%-6s %3d s  %s%s\n' "$( ((status)) && echo FAILED || echo ok)" $((SECONDS - began)) "$1" "$(</run/notes)"
    ((status == 0)) || exit 1
}
note() { printf '; %s' "$*" >>/run/notes; }
keep_logs() {
    journalctl --no-pager --output short-monotonic >$logs/journal.log
    cp -r /var/log/weft /var/log/opensm.log $logs 2>/dev/null
}

# Unlike `! COMMAND`, this ends a check when the command succeeds.
fails() { ! "$@"; }
# says PATTERN COMMAND...: the command's output matches.
says() {
    local output
    output=$("${@:2}" 2>&1) || true
    echo "${output:0:2000}"
    [[ $output =~ $1 ]]
}
# Waits until the command succeeds. The limit only ends a run that has failed.
soon() {
    local limit=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < limit)) || return 1
        sleep 0.3
    done
}

# ---- The simulated fabric.

exec {console}<>/dev/vport0p2
sim() {
    local - line
    set +x
    echo "$*" >&"$console"
    while read -r -t 120 -u "$console" line; do
        [[ $line != @(ok|error) ]] || break
        echo "$line"
    done
    [[ $line == ok ]]
}
host_cable() { sim "$1" "${leaves[$2]}[1]"; }
# Every device forgets what a manager wrote.
reboot_fabric() {
    local node
    for node in $(sim Dump | cut -s -d '"' -f 1,2 | sed -n 's/^"//p'); do sim Reboot "$node"; done
}

# ---- The adapters.

port() { echo "$(<"/sys/class/infiniband/soft$1/ports/1/$2")"; }
lid() { echo $(($(port "$1" lid))); }
guid() {
    local gid
    gid=$(port "$1" gids/0)
    gid=${gid//:/}
    echo "0x${gid:16}"
}
load_driver() {
    modprobe soft_hca
    systemctl restart relay
    soon test -e /sys/class/infiniband_mad/issm3
}
# IPoIB goes first, while a manager still answers: an adapter waits long for its groups to be left.
unload_driver() { rmmod ib_ipoib soft_hca; }

# ---- IPoIB. Host N has 10.NETWORK.0.(N+1) and fd00:NETWORK::(N+1), where the network is 0, or 12 in the partition.

on() { nsenter --net="/run/netns/host$1" "${@:2}"; }
# give_addresses HOST INTERFACE NETWORK
give_addresses() {
    on "$1" ip -batch - <<END
address add 10.$3.0.$(($1 + 1))/24 dev $2
address add fd00:$3::$(($1 + 1))/64 dev $2 nodad
link set $2 up
END
}
set_up_ipoib() {
    local host
    modprobe ib_ipoib
    for host in "${hosts[@]}"; do
        [[ -e /run/netns/host$host ]] || ip netns add "host$host"
        soon test -e "/sys/class/net/ib$host"
        ip link set "ib$host" netns "host$host" name ib0
        give_addresses "$host" ib0 0
    done
}
set_up_partition() {
    local host
    for host in "${hosts[@]}"; do
        on "$host" ip link add link ib0 name ib0.8012 type ipoib pkey 0x8012
        give_addresses "$host" ib0.8012 12
    done
}

# reaches HOST ADDRESS: a packet of nearly the whole MTU is answered.
reaches() { on "$1" ping -q -n -c 1 -W 1 -s 1900 -M 'do' "$2"; }
# The same, beginning with ARP or neighbour discovery, which need multicast.
finds() { on "$1" ip neighbour flush all && reaches "$@"; }
cannot_reach() { says ', 0 received' on "$1" ping -q -n -c 10 -i 0.2 -W 1 "$2"; }

# A ping that runs beside a fault, 20 times a second: begin_ping HOST ADDRESS
begin_ping() {
    nsenter --net="/run/netns/host$1" ping -n -i 0.05 "$2" >/run/ping 2>&1 &
    pinger=$!
    soon has_replies 5
}
replies() { grep -c 'bytes from' /run/ping || true; }
has_replies() { (($(replies) >= $1)); }
# Fails unless replies still come. What was lost before the last reply is noted.
end_ping() {
    local answered
    soon has_replies $(($(replies) + 20))
    kill "$pinger"
    mapfile -t answered < <(sed -n 's/.*bytes from.*icmp_seq=\([0-9]*\).*/\1/p' /run/ping | sort -nu)
    note "$((answered[-1] - ${#answered[@]})) of ${answered[-1]} packets lost"
}

# ---- Managers.

unit_has() { [[ $(systemctl show --value --property "$2" "$1") == "$3" ]]; }
main_pid() { systemctl show --value --property MainPID "$1"; }
is_up() { unit_has "$1" StatusText 'Master; the subnet is up'; }
stands_by() { unit_has "$1" StatusText 'Standing by'; }
# Every port is Active, and has the port of this host as its manager.
managed_from() {
    local host
    for host in "${hosts[@]}"; do
        [[ $(port "$host" state) == *ACTIVE && $(port "$host" sm_lid) == "$(port "$1" lid)" ]] || return 1
    done
}
