# The functions and operators that mean something else in yq than in jq.

def _type: type;
def _length: length;
def _has($key): has($key);
def _is_scalar: _type | . != "array" and . != "object";

# Scalars are compared as text, and the right side may have wildcards.
def _same($a; $b):
  if $a == null or $b == null then $a == $b
  elif [$a, $b] | all(_is_scalar) | not then false
  else ($b | tostring) as $pattern | $a | tostring
    | if $pattern | contains("*") or contains("?") then
        test("\\A" + ($pattern | gsub("(?<c>[^\\w*?])"; "\\" + .c) | gsub("\\*"; ".*") | gsub("\\?"; ".")) + "\\z"; "p")
      else . == $pattern end
  end;
def _different($a; $b): _same($a; $b) | not;

def _plus($a; $b):
  [$a, $b | _type] as [$left, $right]
  | if $a == null or $b == null or $left == $right then $a + $b
    elif $left == "array" then $a + [$b]
    elif [$a, $b] | all(_is_scalar) then "\($a)\($b)"
    else $a + $b end;

def tag:
  if _type == "number" then if tostring | contains(".") or contains("E") then "!!float" else "!!int" end
  else {string: "!!str", boolean: "!!bool", null: "!!null", array: "!!seq", object: "!!map"}[_type] end;
def type: tag;
def kind: if _is_scalar then "scalar" else tag[2:] end;
def keys: keys_unsorted;
def length: if _type | . == "number" or . == "boolean" then tostring end | _length;
def has($key): if _type == "object" then _has($key | tostring) else _has($key)? // false end;
def upcase: if test("[^\\x00-\\x7f]") then error("upcase of text that is not ASCII is not supported") else ascii_upcase end;
def downcase: if test("[^\\x00-\\x7f]") then error("downcase of text that is not ASCII is not supported") else ascii_downcase end;
def to_string: tostring;
def to_number: tonumber;
def any_c(f): any(f);
def all_c(f): all(f);
def filter(f): map(select(f));

# Groups stay in order of first appearance.
def group_by(f): reduce .[] as $item ({}; .[[$item | f] | tojson] += [$item]) | [.[]];
def unique_by(f): group_by(f) | map(.[0]);
def unique: unique_by(.);

def sub($regex; $replacement):
  if $replacement | contains("$") then error("$ in the replacement of sub is not supported; use -o=json and jq")
  else gsub($regex; $replacement) end;

def strenv($name): $ENV[$name] // "";
def env($name):
  $ENV[$name] // error("value for env variable '\($name)' not provided in env()") | . as $text | try fromjson catch $text;
def filename: input_filename;
