#!/bin/sh
# delayed_link.sh WASMPI PROGRAM [ARGUMENT]...
# Runs a job of two nodes with a rank each, in network namespaces that are 1 ms and 100 Mbit/s apart.
# It takes root. Not every kernel has netem, so the delay is VDE's.
set -eu

# As the first process of its own namespaces, it takes all that it starts and mounts with it.
[ $$ = 1 ] || exec unshare --net --pid --mount-proc --kill-child sh "$0" "$@"
wasmpi=$1
shift
mount -t tmpfs none /run

for node in 1 2; do
    ip netns add "node$node"
    ip tuntap add "tap$node" mode tap
done
# The wire must not wait for a core that a node has.
chrt --rr 50 vde_switch --daemon --hub --tap tap1 --sock /run/hub </dev/null >/dev/null
sleep infinity | chrt --rr 50 wirefilter -v /run/hub:tap://tap2 -d 1 2>&1 >/dev/null | sed 1d >&2 &
ip link set tap2 up
until ip link show tap2 | grep -q LOWER_UP; do sleep 0.01; done
for node in 1 2; do
    ip link set "tap$node" netns "node$node"
    ip -n "node$node" address add "192.0.2.$node/24" dev "tap$node"
    ip -n "node$node" link set "tap$node" up
    tc -n "node$node" qdisc add dev "tap$node" root tbf rate 100mbit burst 3100 latency 1s
done

export WASMPI_TOKEN=only-this-job-can-reach-the-link
ip netns exec node2 "$wasmpi" run -n 1 --plaintext --join 192.0.2.1:7000 "$@" &
ip netns exec node1 "$wasmpi" run -n 1 --plaintext --listen 7000 --nodes 2 "$@"
