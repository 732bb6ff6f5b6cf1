# Removes Torsion's files, once its units have stopped.
# Arguments: the folders for commands, releases, earlier releases and state, then further paths.
bin=$1 releases=$2 earlier=$3 state=$4
shift 4

# An earlier version that was applied over this one took its links for another system's.
find "$bin/" -maxdepth 1 -name '*.before-torsion' -lname "$releases/*" -delete
for link in $(find "$bin/" -maxdepth 1 \( -lname torsion-node -o -lname "$releases/*" -o -lname "$earlier/*" \) -printf '%f\n'); do
	rm "$bin/$link"
	[ ! -e "$bin/$link.before-torsion" ] && [ ! -L "$bin/$link.before-torsion" ] || mv "$bin/$link.before-torsion" "$bin/$link"
done
# A site may keep files of its own beside the releases.
if [ -d "$releases" ]; then
	find "$releases/" -maxdepth 1 -regextype posix-extended -regex '.*/[0-9a-f]{12}' -exec rm -rf --one-file-system {} +
	rmdir "$releases" 2>/dev/null || true
fi
# The site made such a place, so only its content is ours.
of_site() { [ -d "$1" ] && { [ -L "$1" ] || mountpoint -q "$1"; }; }
for path in "$@" "$earlier" "$state/mom"; do
	if of_site "$path"; then
		find "$path/" -xdev -mindepth 1 -delete
	else
		rm -rf --one-file-system "$path"
	fi
done
# The state goes last: while it is there, the host is known to be installed.
if of_site "$state/mom"; then
	find "$state/" -mindepth 1 -maxdepth 1 ! -name mom -exec rm -rf --one-file-system {} +
elif of_site "$state"; then
	find "$state/" -xdev -mindepth 1 -delete
else
	rm -rf --one-file-system "$state"
fi
