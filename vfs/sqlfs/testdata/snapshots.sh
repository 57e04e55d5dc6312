whelk --db w.db -c 'echo 1 > f; echo 1 > gone'
whelk snapshot --db w.db create one; whelk snapshot --db w.db create one
whelk --db w.db -c 'echo 2 > f; rm gone; touch /tmp/new'
whelk snapshot --db w.db diff one; whelk snapshot --db w.db diff --patch one
whelk snapshot --db w.db fork one other; whelk --db w.db --workspace other -c 'cat f'
whelk snapshot --db w.db restore one; whelk --db w.db -c ls
whelk snapshot --db w.db list; whelk snapshot --db w.db delete one; whelk snapshot --db w.db restore one
whelk workspace --db w.db list; whelk workspace --db w.db expire 1h
whelk workspace --db w.db delete default; whelk workspace --db w.db delete default
sleep 0.1; whelk workspace --db w.db expire 50ms
whelk snapshot --db w.db; whelk snapshot list; whelk --workspace x -c true; whelk --db mysql://u:pw@127.0.0.1 -c true
