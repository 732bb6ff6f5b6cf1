# Changes sshd's PAM file, which is never seen half written.
#   try FILE DIGEST CONTENT   replaces it, if it still has that digest, and has systemd undo that in two minutes
#   keep FILE, undo FILE      end the trial
#   remove FILE MARK          takes out the lines that end with the mark
verb=$1
[ "$verb" != remove ] || [ -e "$2" ] || exit 0
file=$(readlink -f "$2")
old=$file.torsion-old draft=$file.torsion-new

stop_timer() {
	systemctl stop torsion-pam-undo.timer 2>/dev/null || true
	systemctl reset-failed torsion-pam-undo.service 2>/dev/null || true
}

# The drafts begin as copies, for the sake of the file's mode and SELinux label.
case $verb in
try)
	[ "$(sha256sum <"$file" | cut -d' ' -f1)" = "$3" ] || {
		echo "it has changed since the plan was made; apply again" >&2
		exit 1
	}
	stop_timer
	if [ ! -e "$old" ]; then
		cp -a "$file" "$draft"
		mv -f "$draft" "$old"
	fi
	cp -a "$file" "$draft"
	echo "$4" | base64 -d >"$draft"
	sync "$draft" "$old"
	systemd-run --quiet --unit=torsion-pam-undo --on-active=120 --timer-property=AccuracySec=1 mv -f "$old" "$file"
	mv -f "$draft" "$file"
	;;
keep)
	stop_timer
	[ -e "$old" ] || {
		echo "the second login took so long that the host has undone the change" >&2
		exit 1
	}
	rm "$old"
	;;
undo)
	[ ! -e "$old" ] || mv -f "$old" "$file"
	stop_timer
	;;
remove)
	[ ! -e "$old" ] || stop_timer
	if grep -q " $3\$" "$file"; then
		cp -a "$file" "$draft"
		sed "/ $3\$/d" "$file" >"$draft"
		sync "$draft"
		mv -f "$draft" "$file"
	fi
	rm -f "$old" "$draft"
	;;
esac
