# Points a program's link at a release, by rename, and links the commands to torsion-node.
# Prints the links.
# Arguments: the folders for commands, releases and earlier releases, the program's path, and slurm or no-slurm.
bin=$1 releases=$2 earlier=$3 target=$4 slurm=${5-}

link() { # TARGET NAME
	old=$(readlink "$bin/$2") || old=
	case $old in
	"$1") return ;;
	torsion-node | "$releases"/* | "$earlier"/*) ;;
	*) # Another batch system's command comes back when Torsion is uninstalled.
		[ ! -e "$bin/$2" ] || [ -e "$bin/$2.before-torsion" ] || ln -P "$bin/$2" "$bin/$2.before-torsion" ;;
	esac
	ln -sfn "$1" "$bin/.$2.new"
	mv -fT "$bin/.$2.new" "$bin/$2"
}

mkdir -p "$bin"
timeout 10 "$target" --version >/dev/null || {
	echo "$target does not run" >&2
	exit 1
}
if [ "${target##*/}" = torsion-node ]; then
	names=$("$target" --links)
	[ "$slurm" != slurm ] || names=$("$target" --links --slurm-links)
	# Those of Slurm's commands that are no longer wanted, or that an earlier release lacks, give way to what was there.
	for name in $(timeout 10 "$bin/torsion-node" --slurm-links 2>/dev/null); do
		if [ "$(readlink "$bin/$name")" = torsion-node ] && ! echo "$names" | grep -qx "$name"; then
			rm "$bin/$name"
			[ ! -e "$bin/$name.before-torsion" ] && [ ! -L "$bin/$name.before-torsion" ] || mv "$bin/$name.before-torsion" "$bin/$name"
		fi
	done
fi
link "$target" "${target##*/}"
echo "$bin/${target##*/}"
if [ "${target##*/}" = torsion-node ]; then
	if [ -z "$(cd "$bin" && ls -d $names 2>/dev/null)" ]; then
		for name in $names; do ln -s torsion-node "$bin/$name"; done
	else
		for name in $names; do link torsion-node "$name"; done
	fi
	for name in $names; do echo "$bin/$name"; done
fi
