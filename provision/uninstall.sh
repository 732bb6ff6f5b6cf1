# Removes Torsion's files, once its units have stopped.
# Arguments: the folders for commands, releases and state, then further paths.
bin=$1 releases=$2 state=$3
shift 3

for link in $(find "$bin/" -maxdepth 1 \( -lname torsion-node -o -lname "$releases/*" \) -printf '%f\n'); do
	rm "$bin/$link"
	[ ! -e "$bin/$link.before-torsion" ] && [ ! -L "$bin/$link.before-torsion" ] || mv "$bin/$link.before-torsion" "$bin/$link"
done
# The state goes last: while it is there, the host is known to be installed.
for path in "$@" "$releases" "$state"; do
	if [ -d "$path" ] && { [ -L "$path" ] || mountpoint -q "$path"; }; then
		find "$path/" -xdev -mindepth 1 -delete # the site made this place, so only its content is ours
	else
		rm -rf --one-file-system "$path"
	fi
done
