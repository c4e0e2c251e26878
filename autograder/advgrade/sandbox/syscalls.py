"""The system calls that a confined child may make. Everything else fails, even for root.

Absent on purpose: sockets, signals, new processes, tracing, changes of owner, mode, time or limits.
"""

import errno
import fcntl
import os
import termios

import pyseccomp as seccomp
from pyseccomp import EQ, MASKED_EQ, Arg

_ALWAYS = {
    "descriptors": "read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 fsync "
    "recvfrom sendto poll ppoll select pselect6",
    "paths, as Landlock allows": "stat lstat fstat newfstatat statx access faccessat faccessat2 "
    "readlink readlinkat getdents64 getcwd unlink unlinkat rename renameat renameat2 ftruncate",
    "memory": "brk mmap munmap mremap mprotect madvise",
    "threads": "futex set_robust_list rseq sched_yield sched_getaffinity membarrier getcpu exit",
    "signal handlers": "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall",
    "time": "clock_gettime clock_getres gettimeofday time times nanosleep clock_nanosleep "
    "setitimer",
    "itself": "getpid getppid gettid getuid geteuid getgid getegid getrusage getrlimit getrandom "
    "uname sysinfo exit_group",
}
_CLONE_THREAD = 0x10000
_DESCRIPTOR_COMMANDS = ("F_DUPFD", "F_DUPFD_CLOEXEC", "F_GETFD", "F_SETFD", "F_GETFL", "F_SETFL")


def syscall_filter() -> seccomp.SyscallFilter:
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    for name in " ".join(_ALWAYS.values()).split():
        rules.add_rule(seccomp.ALLOW, name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets a file that is opened only for reading be truncated.
        rules.add_rule(seccomp.ALLOW, name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            rules.add_rule(seccomp.ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, mode))
    for command in _DESCRIPTOR_COMMANDS:
        rules.add_rule(seccomp.ALLOW, "fcntl", Arg(1, EQ, getattr(fcntl, command)))
    for request in (termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX):
        rules.add_rule(seccomp.ALLOW, "ioctl", Arg(1, EQ, request))
    rules.add_rule(seccomp.ALLOW, "prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))
    rules.add_rule(seccomp.ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    # A filter cannot read clone3's flags. This error makes the C library use clone.
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    return rules
