# Links the libraries and their headers from where compilers and programs look, or removes them. Prints what it has written.
# Arguments: the prefix, the libraries' own folder, and "link" or "remove".
prefix=$1 own=$2 action=$3
conf=/etc/ld.so.conf.d/torsion.conf
PATH=$PATH:/sbin:/usr/sbin
umask 022
[ -d "$own" ] || exit 0

# Another batch system's file waits under a hidden name, and comes back with the link's removal.
set_aside() {
	[ -e "$1" ] || [ -L "$1" ] || return 0
	case $(readlink "$1") in "$own"/*) return 0 ;; esac
	mv -f "$1" "${1%/*}/.${1##*/}.before-torsion"
}

link() { # FILE NAME
	set_aside "$prefix/$2"
	[ "$(readlink "$prefix/$2")" = "$own/$1" ] || ln -sfn "$own/$1" "$prefix/$2"
	echo "$prefix/$2"
}

if [ "$action" = link ]; then
	mkdir -p "$prefix/lib" "$prefix/include" "${conf%/*}"
	for library in libtorque.so.2 libdrmaa.so.1; do
		# Or ldconfig would point the link back at such a file as libtorque.so.2.0.0.
		for other in "$prefix/lib/$library".*; do set_aside "$other"; done
		link "lib/$library" "lib/$library"
		link "lib/$library" "lib/${library%.*}"
	done
	for header in "$own"/include/*.h; do link "include/${header##*/}" "include/${header##*/}"; done
	# Not every system's loader looks in /usr/local/lib.
	echo "$own/lib" >"$conf"
	echo "$conf"
else
	for dir in "$prefix/lib" "$prefix/include"; do
		[ -d "$dir" ] || continue
		find "$dir/" -maxdepth 1 -lname "$own/*" -delete
		for aside in "$dir"/.*.before-torsion; do
			name=${aside#"$dir"/.}
			name=${name%.before-torsion}
			[ ! -e "$aside" ] && [ ! -L "$aside" ] || [ -e "$dir/$name" ] || mv "$aside" "$dir/$name"
		done
	done
	rm -rf "$conf" "$own"
fi
ldconfig
