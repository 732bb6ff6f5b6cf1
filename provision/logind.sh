# Has a running logind read its configuration again.
# Arguments: "reload", or "remove" to take Torsion's file away first; and that file.
verb=$1 file=$2

if [ "$verb" = remove ]; then
	[ -e "$file" ] || exit 0
	rm "$file"
	rmdir "${file%/*}" 2>/dev/null || true
fi
# A restart can end graphical sessions, and the unit of an older systemd has no reload.
pid=$(systemctl show -p MainPID systemd-logind.service | cut -d= -f2)
[ "${pid:-0}" = 0 ] || kill -HUP "$pid"
