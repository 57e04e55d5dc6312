# Each definition is one line, and is compiled into its caller, so recursion goes through an inner def.

def error(message): message | error;
def map(f): [.[] | f];
def map_values(f): .[] |= f;
def add: add(.[]);
def with_entries(f): to_entries | map(f) | from_entries;
def pick(f): . as $whole | reduce path(f) as $path (null; setpath($path; $whole | getpath($path)));
def walk(f): def visit: (if type == "array" then map(visit) elif type == "object" then map_values(visit) end) | f; visit;

def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(type | . == "array" or . == "object");
def scalars: select(type | . != "array" and . != "object");
def isfinite: type == "number" and (isinfinite | not);
def finites: select(isfinite);
def normals: select(isnormal);
def abs: if . < 0 then -. end;

def recurse: ..;
def recurse(f): def again: ., (f | again); again;
def recurse(f; condition): def again: ., (f | select(condition) | again); again;
def repeat(f): def again: f, again; again;
def while(condition; f): def again: if condition then ., (f | again) else empty end; again;
def until(condition; f): def again: if condition then . else f | again end; again;
def first: .[0];
def last: .[-1];
def nth($n): .[$n];
def nth($n; f): if $n < 0 then error("nth doesn't support negative indices") else first(skip($n; f)) end;
def isempty(f): first((f | false), true);
def any(source; f): first((source | select(f) | true), false);
def all(source; f): first((source | select(f | not) | false), true);
def any(f): any(.[]; f);
def all(f): all(.[]; f);
def any: any(.[]; .);
def all: all(.[]; .);

def in(container): . as $key | container | has($key);
def inside(whole): . as $part | whole | contains($part);
def index($part): indices($part) | .[0];
def rindex($part): indices($part) | .[-1:][0];
def flatten: flatten(infinite);
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];
def combinations: . as $sets | def extend($i): if $i >= ($sets | length) then . else . + ($sets[$i][] | [.]) | extend($i + 1) end; [] | extend(0);
def combinations(n): [range(n) as $_ | .] | combinations;

def paths: path(..) | select(length > 0);
def paths(f): path(.. | select(f)) | select(length > 0);
def tostream: def events($path): if (type | . == "array" or . == "object") and length > 0 then (keys_unsorted | last) as $last | (keys_unsorted[] as $key | .[$key] | events($path + [$key])), [$path + [$last]] else [$path, .] end; events([]);
def fromstream(events): foreach events as $event ([null, false]; if .[1] then [null, false] end | if $event | length == 2 then setpath([0] + $event[0]; $event[1]) | .[1] = ($event[0] | length == 0) else .[1] = ($event[0] | length == 1) end; if .[1] then .[0] else empty end);
def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth) | .[0] |= .[$depth:];

def IN(candidates): any(candidates == .; .);
def IN(source; candidates): any(source == candidates; .);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def JOIN($index; key): map([., $index[key]]);
def JOIN($index; rows; key): rows | [., $index[key]];
def JOIN($index; rows; key; f): rows | [., $index[key]] | f;

def ltrimstr($prefix): if startswith($prefix) then .[$prefix | length:] end;
def rtrimstr($suffix): if endswith($suffix) then .[:length - ($suffix | length)] end;
def trimstr($affix): ltrimstr($affix) | rtrimstr($affix);

def _regex: if type == "string" then [., null] elif type == "array" and length > 0 then . else error(type + " not a string or array") end;
def _named: [.captures[] | select(.name) | {key: .name, value: .string}] | from_entries;
def match(regex; flags): _matches(regex; flags)[];
def match($regex): ($regex | _regex) as $r | match($r[0]; $r[1]);
def test($regex): if $regex | type == "string" then test($regex; null) else ($regex | _regex) as $r | test($r[0]; $r[1]) end;
def capture(regex; flags): match(regex; flags) | _named;
def capture($regex): match($regex) | _named;
def scan($regex; $flags): match($regex; "g" + $flags) | if .captures == [] then .string else [.captures[].string] end;
def scan($regex): scan($regex; null);
def split($regex; $flags): _split($regex; "g" + $flags);
def splits($regex; $flags): split($regex; $flags)[];
def splits($regex): splits($regex; null);
def sub($regex; replacement): sub($regex; replacement; "");
def gsub($regex; replacement; flags): sub($regex; replacement; flags + "g");
def gsub($regex; replacement): sub($regex; replacement; "g");

def todateiso8601: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdateiso8601: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;
def todate: todateiso8601;
def fromdate: fromdateiso8601;

def debug(messages): (messages | debug | empty), .;
def halt_error: halt_error(5);
