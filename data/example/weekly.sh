#!/bin/sh
# Scores a file of predictions, saves the scores as a run, and writes weekly-report/report.html.
# Exits with 3 if the predictions are worse than those of the earlier run. Keep refvar.duckdb from week to week.
set -eu
usage='usage: weekly.sh PREDICTIONS RUN [EARLIER_RUN]'
predictions=${1:?$usage} run=${2:?$usage} earlier=${3:-}
[ "$run" != "$earlier" ] || { echo "Give each run a name of its own." >&2; exit 2; }

[ -e "${REFVAR_DB:-refvar.duckdb}" ] || refvar init

status=0
refvar evaluate "ours=$predictions" --against wsj_human --save "$run" ${earlier:+--no-worse-than "$earlier"} || status=$?
# A run that got worse is saved too, and its report is the one that someone will want to read.
case $status in
0 | 3) refvar report wsj_human --template "$(dirname "$0")/weekly.html.j2" --param "run=$run" --out weekly-report ;;
esac
exit $status
