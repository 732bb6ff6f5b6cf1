# Prints what is installed, a fact a line, and changes nothing.
# Arguments: the folders for commands, releases, units, state, pending restarts, the configuration and earlier releases, and sshd's PAM file.
bin=$1 releases=$2 units=$3 state=$4 pending=$5 config=$6 earlier=$7 pam=$8
# A ninth argument leaves out the programs' digests.
undigested=${9:-}

[ "$(uname -s)" = Linux ] && [ -d /run/systemd/system ] || {
	echo "this is not a Linux host that runs systemd" >&2
	exit 1
}
content() { [ ! -f "$1" ] || base64 -w0 <"$1"; }

echo "machine - $(uname -m)"
echo "identity - $(cat /etc/machine-id /proc/sys/kernel/random/boot_id /proc/sys/kernel/hostname 2>/dev/null | tr -d '\n')"
echo "member - $(content "$state/member.json")"
echo "inventory - $(content "$state/hosts.json")"
echo "pam - $(content "$pam")"
[ ! -e "$(readlink -f "$pam").torsion-old" ] || echo "pam-unproven - yes"
echo "ssh-uid - $SUDO_UID"
[ ! -e "$state/server/store.id" ] || echo "served - yes"
[ ! -e "$state/server/torsion.db" ] || echo "embedded - yes"
[ ! -e "$state/accounting-due" ] || echo "accounting-due - yes"
[ ! -d "$config" ] || [ -z "$(find "$config/" -maxdepth 0 -perm /077)" ] || echo "open - yes"
[ ! -d "$state/secrets" ] || [ -z "$(find "$state/secrets/" -maxdepth 0 -perm /077)" ] || echo "open secrets yes"
for file in "$state"/secrets/*; do
	[ ! -f "$file" ] || echo "hook-secret $file $(sha256sum <"$file" | cut -d' ' -f1)"
done
for file in "$state"/etcd/*.pem; do
	[ ! -f "$file" ] || echo "secret $file $(sha256sum <"$file" | cut -d' ' -f1)"
done
[ ! -e "$state" ] && [ ! -e "$earlier" ] && ! ls "$releases" 2>/dev/null | grep -qxE '[0-9a-f]{12}' || echo "traces - yes"

logind=/etc/systemd/logind.conf.d/zz-torsion.conf
if [ -f "$logind" ]; then
	echo "text logind $(content "$logind")"
	echo "RemoveIPC logind $(timeout 5 busctl --auto-start=no call org.freedesktop.login1 /org/freedesktop/login1 \
		org.freedesktop.DBus.Properties Get ss org.freedesktop.login1.Manager RemoveIPC 2>/dev/null)"
fi

for program in torsion torsion-node torsion-store; do
	target=$(readlink "$bin/$program") || continue
	echo "link $program $target"
	[ -n "$undigested" ] || [ ! -x "$target" ] || echo "digest $program $(sha256sum <"$target" | cut -d' ' -f1)"
done

if target=$(readlink "$bin/torsion"); then
	own=${target%/bin/*}/share share=${bin%/bin}/share
	linked=$(find "$share/man/man1/" "$share/bash-completion/completions/" "$share/zsh/site-functions/" "$share/fish/vendor_completions.d/" \
		-maxdepth 1 -lname "$own/*" -xtype f 2>/dev/null | wc -l)
	[ -e "$own/linked" ] && [ "$linked" = "$(find "$own" -mindepth 2 -type f | wc -l)" ] || echo "manual-missing - yes"
fi

if [ -d "$releases/libraries" ]; then
	echo "libraries - $(
		cd "${bin%/bin}"
		{
			cat lib/libtorque.so.2 lib/libdrmaa.so.1 include/pbs_ifl.h include/pbs_error.h include/drmaa.h || true
			[ -e lib/libtorque.so ] && [ -e lib/libdrmaa.so ] && [ -e /etc/ld.so.conf.d/torsion.conf ] || echo incomplete
		} 2>/dev/null | sha256sum | cut -d' ' -f1
	)"
fi

# A damaged program fails here, and its digest shows that.
if [ -L "$bin/torsion-node" ]; then
	linked=" $(find "$bin/" -maxdepth 1 -lname torsion-node -printf '%f ')"
	for name in $(timeout 10 "$bin/torsion-node" --links 2>/dev/null); do
		case $linked in *" $name "*) ;; *) echo "unlinked - $name" ;; esac
	done
	for name in $(timeout 10 "$bin/torsion-node" --slurm-links 2>/dev/null); do
		case $linked in *" $name "*) echo "slurm-linked - $name" ;; *) echo "slurm-unlinked - $name" ;; esac
	done
	if [ -s "$state/mom/host.key" ] && [ -s "$state/mom/host.crt" ] && [ -s "$state/mom/ca.crt" ]; then
		echo "key - $(timeout 10 "$bin/torsion-node" mom-key --state "$state/mom" 2>/dev/null | base64 -w0)"
	fi
fi

store=$state/store
units_here="torsion-server torsion-mom torsion-jobs"
if [ -e "$store/host.key" ] || [ -e "$store/data" ] || [ -e "$units/torsion-store.service" ]; then
	units_here="$units_here torsion-store"
	echo "traces store yes"
	echo "seat store $(content "$store/seat.json")"
	if ls "$store"/data/member/wal/*.wal "$store/host.key" "$store/host.crt" "$store/ca.crt" >/dev/null 2>&1; then
		echo "whole store yes"
	fi
	# The program that runs is asked, since the one that is installed may be damaged.
	pid=$(systemctl show -p MainPID torsion-store.service | cut -d= -f2)
	[ "$pid" = 0 ] || echo "view store $(timeout 10 "/proc/$pid/exe" members --state "$store" 2>/dev/null | base64 -w0)"
fi

for unit in $units_here; do
	[ ! -e "$pending/$unit" ] || echo "pending $unit yes"
	[ -e "$units/$unit.service" ] || [ -e "$state" ] || [ -e "/run/$unit" ] || continue
	echo "text $unit $(content "$units/$unit.service")"
	[ ! -L "$units/multi-user.target.wants/$unit.service" ] || echo "enabled $unit yes"
	systemctl show -p ActiveState -p NeedDaemonReload -p MainPID "$unit.service" | while IFS== read -r name value; do
		echo "$name $unit $value"
		[ "$name" != MainPID ] || echo "running $unit $(readlink "/proc/$value/exe")"
	done
done
