#!/usr/bin/env bash
# A throwaway one-node Slurm, for trying the launcher. Needs root, and Debian's slurm-wlm and munge.
#
#   scripts/slurm_one_node.sh            cancel and requeue a job of a sweep, and check the result
#   scripts/slurm_one_node.sh COMMAND    run COMMAND (bash, say) with that Slurm at hand
#
# Slurm's daemons and srun listen on every address, so all of it lives in a network namespace that
# has only loopback, and in a process namespace that takes the daemons with it when it ends.
set -euo pipefail
if [ -z "${SLURM_ONE_NODE:-}" ]; then
  SLURM_ONE_NODE=$(mktemp -d)
  export SLURM_ONE_NODE
  trap 'rm -rf "$SLURM_ONE_NODE"' EXIT
  unshare --net --pid --fork --kill-child --mount-proc bash "$0" "$@"
  exit
fi
root=$(cd "$(dirname "$0")/.." && pwd)
home=$SLURM_ONE_NODE
host=$(hostname -s)

await() {
  for _ in $(seq 600); do
    if eval "$1" >/dev/null 2>&1; then return; fi
    sleep 0.5
  done
  echo "Gave up waiting for: $1" >&2
  tail -n 20 "$home"/*.log >&2
  exit 1
}

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, getaddrinfo tells Slurm there is no IPv4
chmod 755 "$home"
mkdir "$home/state" "$home/spool"
mungekey --create --keyfile "$home/munge.key"
munged --force --key-file "$home/munge.key" --socket "$home/munge.socket" \
  --pid-file "$home/munge.pid" --log-file "$home/munge.log" --seed-file "$home/munge.seed"
export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=one
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge.socket,cred_expire=10
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=2
MailProg=/bin/true
KillWait=1
NodeName=$host NodeAddr=127.0.0.1 CPUs=1
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
slurmctld
slurmd
await '[ "$(sinfo -h -o %T)" = idle ]'
sinfo --version
ip -brief address
ss -ltn
if [ $# -gt 0 ]; then
  "$@"
  exit
fi

gnnsna=("${PYTHON:-$root/.venv/bin/python}" "$root/train.py")
sweep=(-m dataset=karate model=gcn recipe=paper 'seeds=0,1' "train.epochs=${EPOCHS:-2500}" 'measures.scopes=[]')
cluster=(hydra/launcher=submitit_slurm hydra.launcher.cpus_per_task=1 checkpoint_seconds=0.2)
cd "$home"
running() { squeue -h -t RUNNING -o %i; }
logs() { cat out/launcher/*/.submitit/*/*_log.err; }

echo "== Cancelled, once a job has a checkpoint"
"${gnnsna[@]}" "${sweep[@]}" "${cluster[@]}" output_dir=out >first.log 2>&1 &
await 'ls out/checkpoints/*.safetensors'
scancel --user root
kill $! # without accounting, submitit cannot learn of a cancellation
await '[ -z "$(squeue -h)" ]'

echo "== Repeated, and requeued in mid-run"
"${gnnsna[@]}" "${sweep[@]}" "${cluster[@]}" output_dir=out >second.log 2>&1 &
await 'logs | grep Continuing'
job=$(running)
scontrol requeue "$job"
wait $!
scontrol show job "$job" | grep -Eo 'JobState=\w+|Restarts=[0-9]+'
logs | grep -o 'Continuing.*'
[ "$(logs | grep -c Continuing)" -ge 2 ]
[ ! -e out/mlflow.db ]

echo "== Compared with the same sweep, undisturbed and without Slurm"
"${gnnsna[@]}" "${sweep[@]}" workers=1 batch_size=1 mlflow=false output_dir=calm 2>calm.log
[ "$(ls out/runs)" = "$(ls calm/runs)" ]
for run in calm/runs/*; do cmp "$run/history.csv" "out/${run#calm/}/history.csv"; done
"${gnnsna[@]}" sync out
echo "The results are equal."
