#!/bin/bash
# Runs a daemon with one rank for each GPU. Shortly before the time limit it saves and requeues itself, and the next
# run restores named objects and detached jobs. Clients on any node that sees FOLDER need only its connection file:
#
#   sbatch sparsed.sbatch [FOLDER [DAEMON FLAG...]]
#   export SPARSED_ENDPOINT=FOLDER/connection
#
# They wait for the next run for an hour, or for SPARSED_REQUEUE_SECONDS.
# Keep the tasks and the GPUs of a node equal. Leave the signal time enough to write the state.
#SBATCH --job-name=sparsed
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --time=08:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

folder=${1:-$HOME/sparsed}
shift $(($# > 0))
mkdir -p "$folder" || exit 1

time_is_up=false
# shellcheck disable=SC2317 # called by the trap
save_and_stop() {
    time_is_up=true
    sparsectl shutdown --endpoint "$folder/connection" || scancel --signal=TERM "$SLURM_JOB_ID"
}
trap save_and_stop USR1
# When a job is cancelled or preempted the ranks get SIGTERM too, and this script must outlast their save.
trap : TERM

# The site's own PMI suits the site's MPI. Where it has set none, ranks would not find each other, so pmi2 stands in.
pmi=${SPARSED_PMI:-${SLURM_MPI_TYPE:-$(scontrol show config | awk '$1 == "MpiDefault" && $3 !~ /none|null/ { print $3 }')}}
srun --mpi="${pmi:-pmi2}" --kill-on-bad-exit sparsed \
    --listen "tcp://*:${SPARSED_PORT:-*}" --connection-file "$folder/connection" --keys "$folder/keys" \
    --state-dir "$folder/state" "$@" &
daemon=$!

# A trap interrupts wait, so it is called again for the daemon's own status.
while kill -0 "$daemon" 2>/dev/null; do
    wait "$daemon"
done
wait "$daemon"
status=$?

# Clients wait for as long as this note says. Slurm may have requeued the job by itself, as it does on preemption.
if $time_is_up || [ "$(squeue --noheader --states=all --jobs="$SLURM_JOB_ID" --Format=RestartCnt)" -gt "${SLURM_RESTART_COUNT:-0}" ]; then
    echo "{\"restart_seconds\": ${SPARSED_REQUEUE_SECONDS:-3600}}" >"$folder/connection.stopped"
fi
if $time_is_up; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
