# Fails, and says why, if sshd would not obey rules at the start and the end of its PAM file, which is the argument.
fail() {
	echo "$*" >&2
	exit 1
}

settings=$(sshd -T -C user=root,host=localhost,addr=127.0.0.1 2>&1) || fail "sshd -T does not say whether sshd uses PAM: $settings"
echo "$settings" | grep -qx 'usepam yes' || fail "sshd does not use PAM; set UsePAM yes in /etc/ssh/sshd_config, or in the file of sshd_config.d that turns it off, and reload sshd"
service=$(echo "$settings" | sed -n 's/^pamservicename //p')
[ "${service:-sshd}" = sshd ] || fail "sshd's PAMServiceName is $service, and Torsion knows only sshd; remove that setting, and reload sshd"
[ -f "$1" ] || fail "there is no $1; copy the distribution's file there"

# A rule that ends the session stack early would let a login out of its job. In a substack it ends only that.
check() (
	[ -f "$1" ] && [ "$2" -lt 16 ] || exit 0
	if grep -qiE '^\s*-?session\s+(sufficient|\[[^]]*=done)' "$1"; then
		fail "a session rule in $1 is sufficient, so PAM would not reach Torsion's; make it optional or required"
	fi
	for name in $(sed -nE 's/^\s*(@include|-?session\s+include)\s+([^ \t#]+).*/\2/p' "$1"); do
		case $name in /*) ;; *) name=$folder/$name ;; esac
		check "$name" $(($2 + 1)) || exit 1
	done
)
folder=$(dirname "$1")
check "$1" 0
