# A limit on the size of files stands in for a full disk.
whelk --db w.db -c 'echo kept > f'
for size in 3000000 30000000; do
	(ulimit -f 2000; whelk --db w.db -c "head -c $size /dev/urandom > f 2>/dev/null"; echo "status $?")
	whelk --db w.db -c 'cat f'
done
