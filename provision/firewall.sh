# Prints which firewall filters what comes in, if any. After "nftables" come its chains, as JSON.
if firewall-cmd --state >/dev/null 2>&1; then
	echo firewalld
elif command -v ufw >/dev/null && grep -qsx ENABLED=yes /etc/ufw/ufw.conf; then
	echo ufw
elif iptables -S 2>/dev/null | grep -qE '^-[PA] INPUT .*(DROP|REJECT)'; then
	echo iptables
elif chains=$(nft -j list chains 2>/dev/null); then
	echo "nftables $chains"
fi
