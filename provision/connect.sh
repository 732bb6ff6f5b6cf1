# Opens a TCP connection, and prints "open", "refused", "silent", "unresolved", "untried", or "failed" and the cause.
# Arguments: the address and the port.
address=$1 port=$2

try() { timeout 5 bash --norc -c 'exec 3<>"/dev/tcp/$0/$1"' "$1" "$2" 2>&1; }

command -v bash >/dev/null || { echo untried; exit; }
case $address in
*:*) ;;
*[!0-9.]*) getent ahosts -- "$address" >/dev/null || [ $? != 2 ] || { echo unresolved; exit; } ;;
esac
status=0
said=$(try "$address" "$port") || status=$?
case $status in
0) echo open ;;
124) echo silent ;;
*) # bash has no status for a refusal. Nothing listens on port 0, so that shows how this host words one.
	refusal=$(try 127.0.0.1 0) || true
	if [ "${said##*: }" = "${refusal##*: }" ]; then echo refused; else echo "failed ${said##*: }"; fi ;;
esac
