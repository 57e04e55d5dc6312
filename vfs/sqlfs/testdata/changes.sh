umask 022
mkdir -p dir/sub other; seq 10 > dir/f; echo gone > dir/sub/gone; echo '*.log' > dir/.gitignore; echo x > dir/tool
cp -r dir patched
whelk --dir dir --db dir/w.db -c 'ls -A; sed -i s/5/five/ f; rm -r sub; printf ignored > "a b.log"; chmod +x tool; ln -s f link'
whelk changes --dir dir --db dir/w.db diff | tee changes.patch
whelk changes --dir other --db dir/w.db apply
whelk changes --dir dir --db dir/w.db apply; whelk changes --dir dir --db dir/w.db diff
rm dir/w.db; (cd patched && git apply ../changes.patch) && diff -r dir patched && echo applied

echo '# a file that has changed on the host'
whelk --dir dir --db w.db -c 'echo ours > f; echo new > g'; echo theirs > dir/f
whelk changes --dir dir --db w.db apply; echo "status $?"; cat dir/f dir/g
whelk changes --dir dir --db w.db discard; whelk --dir dir --db w.db -c 'cat f'

echo '# a protected path'
whelk --dir dir --db w.db -c 'echo evil > .envrc; printf "\0" > "$(printf "bin\nary")"'
whelk changes --dir dir --db w.db diff
whelk changes --dir dir --db w.db apply 2>&1 | cut -d: -f1,2
whelk changes --dir dir --db w.db --allow-write .envrc apply; cat dir/.envrc
whelk changes --dir dir diff
