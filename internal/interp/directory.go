package interp

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/filemode"
	"github.com/whelk-sh/whelk/internal/vars"
	"github.com/whelk-sh/whelk/vfs"
)

// workingDirectory is the way to the working directory that the script took, links included.
func (sh *Shell) workingDirectory() string {
	if sh.logicalDir != "" {
		return sh.logicalDir
	}
	return sh.dir
}

func pwd(sh *Shell, f *flags, _ []string) int {
	if f.has('P') || sh.has(optPhysical) && !f.has('L') {
		sh.stdout().PutLine(sh.dir)
	} else {
		sh.stdout().PutLine(sh.workingDirectory())
	}
	return 0
}

var nameCDPath = vars.NameOf("CDPATH")

func cd(sh *Shell, f *flags, args []string) int {
	if len(args) > 1 {
		return sh.complain("cd: too many arguments")
	}
	var dir string
	announce := len(args) == 1 && args[0] == "-"
	if len(args) == 0 || announce {
		var set bool
		name := [...]vars.Name{nameHome, nameOldPWD}[len(args)]
		if dir, set = sh.lookup(name).Text(); !set {
			return sh.complain("cd: %s not set", name.Text)
		}
	} else if dir = args[0]; dir != "" && dir[0] != '/' && dir[0] != '.' {
		for base := range strings.SplitSeq(sh.text(nameCDPath), ":") {
			if info, _ := sh.statIf(base != "", vfs.Join(base, dir)); info.IsDir() {
				dir, announce = vfs.Join(base, dir), true
				break
			}
		}
	}
	if status := sh.changeDirectory("cd", dir, f.has('P') || sh.has(optPhysical) && !f.has('L')); status != 0 {
		return status
	}
	if announce {
		sh.stdout().PutLine(sh.workingDirectory())
	}
	return 0
}

func (sh *Shell) changeDirectory(command, dir string, physical bool) int {
	f, logical := sh.files(), dir
	if !strings.HasPrefix(dir, "/") {
		logical = sh.workingDirectory() + "/" + dir
	}
	// A name before a ".." must exist, although the two then cancel out.
	if last := strings.LastIndex(logical, "/.."); last > 0 && !physical {
		before := path.Clean(logical[:last])
		info, _ := sh.statIf(before != sh.workingDirectory(), before)
		physical = !info.IsDir() && before != sh.workingDirectory()
	}
	if logical = path.Clean(logical); physical || f.Chdir(logical) != nil {
		if err := f.Chdir(dir); err != nil {
			return sh.complain("%s: %s: %v", command, clip(dir), err)
		}
		logical = f.Dir
	}
	old, set := sh.lookup(namePWD).Text()
	if !set {
		old = sh.workingDirectory()
	}
	sh.dir, sh.logicalDir = strings.Clone(f.Dir), strings.Clone(logical)
	return statusOf(sh.set(place{name: nameOldPWD}, old, false) && sh.set(place{name: namePWD}, logical, false))
}

func (sh *Shell) abbreviated(dir string) string {
	if home := sh.text(nameHome); len(home) > 1 && vfs.Within(dir, home) {
		return "~" + dir[len(home):]
	}
	return dir
}

// stackIndex reads +N or -N as a place in the directory stack.
func stackIndex(arg string, size int) (int, bool) {
	n, err := strconv.ParseUint(arg[1:], 10, 31)
	if arg[0] == '-' {
		return size - 1 - int(n), err == nil && int(n) < size
	}
	return int(n), err == nil && int(n) < size
}

func isStackIndex(arg string) bool {
	return len(arg) > 1 && (arg[0] == '+' || arg[0] == '-') && strings.Trim(arg[1:], "0123456789") == ""
}

// setStack stores what lies below the working directory, and shows the stack.
func (sh *Shell) setStack(below []string, show bool) int {
	growth := 0
	for _, dir := range below {
		growth += len(dir) + wordSize
	}
	for _, dir := range sh.tables.dirs {
		growth -= len(dir) + wordSize
	}
	sh.meter.Step(len(below))
	t := sh.editTables(growth)
	t.dirs = slices.Clone(below)
	if slices.Reverse(t.dirs); !show {
		return 0
	}
	return dirs(sh, nil, nil)
}

func dirs(sh *Shell, _ *flags, args []string) int {
	stack, letters := sh.directoryStack(), ""
	shown, first := stack, 0
	for _, arg := range args {
		switch {
		case isStackIndex(arg):
			i, ok := stackIndex(arg, len(stack))
			if !ok {
				return sh.complain("dirs: %s: directory stack index out of range", arg[1:])
			}
			shown, first = stack[i:i+1], i
		case arg == "-c":
			return sh.setStack(nil, false)
		case arg == "-l" || arg == "-p" || arg == "-v" || arg == "--":
			letters += arg
		default:
			sh.complain("dirs: %s: invalid option", arg)
			return sh.usage("dirs")
		}
	}
	if !strings.Contains(letters, "l") {
		shown = sh.mapEach(shown, sh.abbreviated)
	}
	for i, dir := range shown {
		if strings.Contains(letters, "v") {
			sh.stdout().Printf("%2d  ", first+i)
		}
		if sh.stdout().PutString(dir); i < len(shown)-1 && !strings.ContainsAny(letters, "pv") {
			sh.stdout().PutByte(' ')
		} else {
			sh.stdout().PutByte('\n')
		}
	}
	return 0
}

// stackOperands reads the arguments of pushd and popd.
func (sh *Shell) stackOperands(name string, args []string) (operand string, stay bool, status int) {
	for ; len(args) > 0 && args[0] == "-n"; args = args[1:] {
		stay = true
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	} else if len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && !isStackIndex(args[0]) {
		sh.complain("%s: %s: invalid number", name, args[0])
		return "", false, sh.usage(name)
	}
	if len(args) > 1 {
		return "", false, sh.complain("%s: too many arguments", name)
	}
	return strings.Join(args, ""), stay, 0
}

func pushd(sh *Shell, f *flags, args []string) int {
	operand, stay, status := sh.stackOperands(f.name, args)
	stack := sh.directoryStack()
	switch {
	case status != 0:
		return status
	case operand == "" && len(stack) < 2:
		return sh.complain("pushd: no other directory")
	case operand == "":
		stack[0], stack[1] = stack[1], stack[0]
	case isStackIndex(operand):
		i, ok := stackIndex(operand, len(stack))
		if !ok {
			return sh.complain("pushd: %s: directory stack index out of range", operand)
		}
		stack = slices.Concat(stack[i:], stack[:i])
	case operand == "-":
		stack = slices.Insert(stack, 0, sh.text(nameOldPWD))
	default:
		stack = slices.Insert(stack, statusOf(!stay), strings.Clone(operand))
	}
	if !stay && sh.changeDirectory(f.name, stack[0], sh.has(optPhysical)) != 0 {
		return 1
	}
	return sh.setStack(stack[1:], true)
}

func popd(sh *Shell, f *flags, args []string) int {
	operand, stay, status := sh.stackOperands(f.name, args)
	stack, i := sh.directoryStack(), 0
	switch {
	case status != 0:
		return status
	case operand != "" && !isStackIndex(operand):
		sh.complain("popd: %s: invalid argument", operand)
		return sh.usage(f.name)
	case len(stack) < 2:
		return sh.complain("popd: directory stack empty")
	case operand != "":
		var ok bool
		if i, ok = stackIndex(operand, len(stack)); !ok {
			return sh.complain("popd: %s: directory stack index out of range", operand)
		}
	}
	if i == 0 && !stay && sh.changeDirectory(f.name, stack[1], sh.has(optPhysical)) != 0 {
		return 1
	}
	return sh.setStack(slices.Delete(stack, i, i+1)[1:], true)
}

func umask(sh *Shell, f *flags, args []string) int {
	if len(args) > 0 {
		change, ok := filemode.Parse(args[0])
		switch numeric := strings.Trim(args[0], "0123456789") == ""; {
		case !ok && numeric:
			return sh.complain("umask: %s: octal number out of range", args[0])
		case !ok:
			return sh.complain("umask: `%s': invalid symbolic mode", args[0])
		case numeric:
			sh.umask = change.Apply(0, 0) & fs.ModePerm
		default:
			sh.umask = ^change.Apply(^sh.umask&fs.ModePerm, 0) & fs.ModePerm
		}
		if !f.has('S') {
			return 0
		}
	}
	if f.has('p') {
		sh.stdout().PutString("umask -S "[:6+3*statusOf(!f.has('S'))])
	}
	if allowed := filemode.String(^sh.umask & fs.ModePerm); f.has('S') {
		sh.stdout().PutLine(strings.ReplaceAll("u="+allowed[1:4]+",g="+allowed[4:7]+",o="+allowed[7:], "-", ""))
	} else {
		sh.stdout().Printf("%04o\n", uint32(sh.umask))
	}
	return 0
}
