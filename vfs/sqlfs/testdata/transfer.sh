umask 022
mkdir -p in/a/empty in/closed in/.git/hooks outside
printf 'crlf\r\n\0\xff' > in/a/$'odd\n\xff name'
seq 100000 > in/large; : > in/-empty; echo hook > in/.git/hooks/pre-commit; echo x > in/closed/f
ln in/large in/a/hard; ln -s ../large in/a/link; ln -s "$PWD/outside" in/out; ln -s nowhere in/dangling
chmod 751 in/large; chmod 400 in/-empty; chmod 555 in/closed
touch -d '1965-01-02 03:04:05.123456789' in/large in/a; touch -h -d 2001-01-01 in/a/link
list() { (cd "$1" && find . -printf '%p %y %m %n %T@ %l\n' | sort); }
whelk import --db w.db in && whelk export --db w.db out && diff -r --no-dereference in out && diff <(list in) <(list out) && echo same tree
whelk export --db w.db out && diff -r --no-dereference in out && echo same again

echo '# a link in the directory is replaced, not followed'
whelk --db w.db -c 'rm out; mkdir out; echo x > out/f; chmod u+s large'
whelk export --db w.db out; ls outside; cat out/out/f; stat -c %a out/large

echo '# a changed hook is refused, and nothing is written'
whelk --db w.db -c 'echo evil > .git/hooks/pre-commit; touch new'
whelk export --db w.db out 2>&1 | cut -d: -f1,2; ls out/new
whelk export --db w.db out --allow-write '.git/hooks/*'; cat out/.git/hooks/pre-commit

echo '# the database and special files are left out'
mkdir self; mkfifo self/pipe; touch self/f
whelk import --db self/w.db self; whelk --db self/w.db -c 'ls -A'

echo '# mounts'
whelk --mount /docs=w.db -c 'grep -rl 99999 /docs; rm /docs/new'
whelk --mount /docs=absent.db -c true; whelk export --db absent.db o; whelk import --db absent.db absent; ls absent.db
whelk export --db w.db --workspace other o
chmod -R u+w in out
