#!/bin/sh
# isolate.sh <PATH of the agent programs> <command...>
# Runs the command in the repository with loopback as its only network, an empty environment, a
# throwaway HOME, no system-wide agent config and no agents on the PATH but those given.
# Nothing that it starts outlives it.
set -eu

if [ "$1" != --inside ]; then
  as_root=$([ "$(id -u)" = 0 ] || echo --map-root-user)
  exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin \
    unshare $as_root --net --pid --fork --kill-child --mount-proc \
    sh "$0" --inside "$(realpath "$(command -v node)")" "$@"
fi
node=$2 agents=$3
shift 3
root=$(realpath "$(dirname "$0")/../../..")

ip link set lo up

# These may lie in a folder that is about to be hidden, so they are held open and put back.
exec 3<"$root" 4<"$(dirname "$node")"
# claude puts a socket in /tmp whatever TMPDIR says, and /run holds the machine's own sockets.
for folder in /tmp /var/tmp /run /etc/claude-code /etc/codex /etc/opencode /etc/gemini-cli; do
  if [ -d "$folder" ]; then mount -n -t tmpfs none "$folder"; fi
done
mkdir -p "$root" "$(dirname "$node")"
mount -n --no-canonicalize --rbind /proc/self/fd/3 "$root"
[ -e "$node" ] || mount -n --no-canonicalize --rbind /proc/self/fd/4 "$(dirname "$node")"
exec 3<&- 4<&-

mkdir /run/bin /run/home
ln -s /usr/bin/* /run/bin
rm -f /run/bin/claude /run/bin/codex /run/bin/opencode /run/bin/gemini /run/bin/copilot
ln -sf "$node" /run/bin/node

cd "$root"
# No exec: this shell stays as process 1, to reap orphans.
env -i HOME=/run/home NO_COLOR=1 PATH="$agents:/run/bin" "$@"
exit $?
