package child

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// groupsUnder lists the process groups that pid's descendants lead, as timeout
// and a shell's job control do. One with a session of its own is a daemon, which
// other runs may share, and is left out. Only Linux lists a process's children.
func groupsUnder(pid int) (groups []int) {
	ours, _ := unix.Getsid(0)                                               // it cannot fail for this process
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is well formed
	for _, list := range lists {
		text, _ := os.ReadFile(list) // a thread that has just ended has no children
		for word := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(word)
			if session, err := unix.Getsid(child); err != nil || session != ours {
				continue
			}
			if group, _ := unix.Getpgid(child); group == child {
				groups = append(groups, child)
			}
			groups = append(groups, groupsUnder(child)...)
		}
	}
	return groups
}
