#!/bin/sh
# Submits each script of this folder from a fresh folder below the current one, in the
# cluster of ./cluster, and compares the results with expected.tsv. Prints what differs.
# The tcsh script is held, and not run, where there is no /bin/tcsh.
source=$(dirname "$0") top=$PWD ran=0 checked=0 failed=0

fail() { echo "$file: $*"; failed=1; }
attribute() { sed -n "s/^    $1 = //p" "$top/$file/attributes"; }

for path in "$source"/[0-9]*; do
	file=${path##*/} hold=
	case $file in *.csh) [ -x /bin/tcsh ] || hold=-h ;; esac
	mkdir -p "$file/logs" && cp "$path" "$file" && (cd "$file" && qsub $hold "$file" >id 2>error; echo $? >status)
done
until [ -z "$(qselect -s QRE)" ]; do sleep 0.1; done

for file in [0-9]*; do
	[ -s "$file/id" ] || continue
	[ ! -s "$file/error" ] || fail "qsub said: $(cat "$file/error")"
	qstat -f "$(cat "$file/id")" | sed -z 's/\n\t//g' >"$file/attributes"
	[ "$(attribute Hold_Types)" != u ] || continue
	[ "$(attribute exit_status)" = 0 ] || fail "exit_status is $(attribute exit_status): $(attribute comment)"
	ran=$((ran + 1))
done
[ "$(qstat | grep -c '^[0-9]')" = "$(cat ./*/id | wc -l)" ] || fail "a refused script made a job"

while IFS='	' read -r file name want; do
	[ "$file" != file ] || continue
	id=$(cat "$file/id") checked=$((checked + 1))
	want=$(echo "$want" | sed "s|{DIR}|$top/$file|; s|{HOST}|$(uname -n | cut -d. -f1)|; s|{ID}|$id|; s|{N}|${id%%[.[]*}|")
	case $name in
	FILE) got=$(ls "$want") ;;
	NODES) got=$(attribute exec_host | tr + '\n' | cut -d/ -f1 | sort -u | paste -sd,) ;;
	ERROR) got=$want; [ "$(cat "$file/status")" != 0 ] && grep -Eq "$want" "$file/error" || got=$(cat "$file/error") ;;
	*) got=$(attribute "$name") ;;
	esac
	[ "$got" = "$want" ] || fail "$name is '$got', want '$want'"
done <"$source/expected.tsv"

echo "$ran scripts ran, $checked results checked"
exit $failed
