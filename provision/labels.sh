# Gives files the SELinux labels that the policy has for their paths. A new file gets its folder's.
# Arguments: the paths.
command -v restorecon >/dev/null || exit 0
# A file system may have no labels, which matters only if they are enforced.
restorecon -i -- "$@" || [ "$(getenforce)" != Enforcing ]
