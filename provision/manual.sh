# Writes a release's man pages and completions into its folder, and links them from where man and the shells look.
# Without a program it only takes the links away. Prints the folders that it has written to.
# Arguments: the shared folder, the folder of releases, and the path of the program torsion.
share=$1 releases=$2 program=${3:-}
folders="man/man1 bash-completion/completions zsh/site-functions fish/vendor_completions.d"
umask 022

own=
if [ -n "$program" ]; then
	own=${program%/bin/*}/share
	rm -f "$own/linked"
	mkdir -p "$own"
	# An earlier release, which --programs may name, has none.
	! "$program" manual --help >/dev/null 2>&1 || "$program" manual "$own"
	echo "$own"
fi

for folder in $folders; do
	dir=$share/$folder
	# Another batch system's file waits under a hidden name, and comes back with the link's removal.
	if [ -d "$dir" ]; then
		find "$dir/" -maxdepth 1 -lname "$releases/*" -delete
		for aside in "$dir"/.*.before-torsion; do
			name=${aside#"$dir"/.}
			name=${name%.before-torsion}
			[ ! -e "$aside" ] && [ ! -L "$aside" ] || [ -e "$dir/$name" ] || mv "$aside" "$dir/$name"
		done
	fi
	[ -n "$own" ] && [ -d "$own/$folder" ] || continue
	mkdir -p "$dir"
	for file in "$own/$folder"/*; do
		name=${file##*/}
		[ ! -e "$dir/$name" ] && [ ! -L "$dir/$name" ] || mv "$dir/$name" "$dir/.$name.before-torsion"
	done
	ln -s -t "$dir" "$own/$folder"/*
	echo "$dir"
done
[ -z "$own" ] || : >"$own/linked"
