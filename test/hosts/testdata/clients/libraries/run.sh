# Needs LIBRARIES, which has libraries that were built with the same sanitizers.
for library in torque drmaa; do
	cc -g -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all -pthread -I"$LIBRARIES/include" \
		-o $library $library.c -L"$LIBRARIES/lib" -l$library
	LD_LIBRARY_PATH=$LIBRARIES/lib ./$library
done
