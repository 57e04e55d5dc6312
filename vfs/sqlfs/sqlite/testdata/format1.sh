# How format1.db.gz was made, with the whelk that first wrote format 1.
whelk --db format1.db -c '
echo small > small; chmod 750 small; touch -d @1700000000 small; ln small hard; ln -s small link
echo odd > "$(printf "odd\n\xff")"; echo soon gone > gone
{ yes filler | head -c 131070; echo Straddling needle; } > large
mkdir many; cd many; touch {1..300}
list=(a "b c"); greet() { echo hello; }'
whelk snapshot --db format1.db create first
whelk snapshot --db format1.db fork first fork
whelk --db format1.db --workspace fork -c 'echo forked >> small'
whelk --db format1.db -c 'rm ../gone'
gzip -9n format1.db
