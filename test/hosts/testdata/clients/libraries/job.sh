trap 'exit 7' USR1
touch "$PBS_O_WORKDIR/$WORD"
while :; do sleep 0.05; done
