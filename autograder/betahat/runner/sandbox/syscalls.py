"""Which system calls student code may make, as a seccomp filter.

Whatever is not named here fails as if the kernel lacked it. That covers io_uring, System V IPC,
ptrace, mounts, keyrings, namespaces and every call that a future kernel adds.
"""

import errno
import fcntl
import os
import socket
import tempfile
import termios
from collections.abc import Iterator

import pyseccomp as seccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, NOTIFY, Arg

from betahat.runner.sandbox.files import SCOPES_ABI

# Each acts on the caller alone, on what it has open, or on a path that Landlock checks.
HARMLESS = """
    read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek sendfile splice
    copy_file_range close close_range dup dup2 dup3 pipe pipe2 creat ftruncate fsync fdatasync flock
    fadvise64 stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink
    readlinkat getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename
    renameat renameat2 link linkat symlink symlinkat mknod mknodat umask
    mmap munmap mremap mprotect madvise msync mincore brk membarrier get_mempolicy mbind
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
    epoll_pwait2 eventfd eventfd2 timerfd_create timerfd_settime timerfd_gettime
    sendto recvfrom sendmsg recvmsg shutdown getsockname getpeername getsockopt
    futex set_robust_list set_tid_address rseq arch_prctl sched_yield sched_getaffinity getcpu
    sched_getparam sched_getscheduler sched_get_priority_min sched_get_priority_max getpriority
    fork vfork execve execveat wait4 waitid exit exit_group restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    pause alarm setitimer getitimer timer_create timer_settime timer_gettime timer_delete
    nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times
    getpid getppid gettid getpgrp getpgid getsid getuid geteuid getgid getegid getresuid getresgid
    getgroups getrlimit setrlimit getrusage getrandom uname sysinfo capget
"""
# Landlock cannot tie these to a folder, and shutil.copy needs them to succeed, so they do nothing.
# So do the two that would take a process out of the group that we end.
IGNORED = """chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat futimesat
    setsid setpgid"""
REFUSED = "socket connect bind listen ptrace setpriority unshare"
UNSUPPORTED = """getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr
    fsetxattr removexattr lremovexattr fremovexattr fallocate"""
SIGNALS = "kill tkill tgkill"

# Not F_SETOWN or F_SETLEASE, which signal or stall other processes.
FCNTLS = """F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW
    F_GETPIPE_SZ"""
IOCTLS = "TCGETS TIOCGWINSZ FIONREAD FIONBIO FIOCLEX FIONCLEX"
NAMESPACES_OR_NEW_PARENT = 0x7E020000 | 0x8000  # clone's CLONE_NEW* and CLONE_PARENT
PR_SET_NAME, PR_GET_NAME = 15, 16
TRUNCATE_ABI = 3


def compile_filter(abi: int) -> bytes:
    """The BPF program for a kernel with this version of Landlock."""
    rules = seccomp.SyscallFilter(ERRNO(errno.ENOSYS))
    rules.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)  # a binary tree, which is also quicker to load
    for action, names in (
        (ALLOW, HARMLESS),
        (ERRNO(0), IGNORED),
        (ERRNO(errno.EPERM), REFUSED),
        (ERRNO(errno.EOPNOTSUPP), UNSUPPORTED),
        (ALLOW if abi >= SCOPES_ABI else NOTIFY, SIGNALS),
        (ALLOW if abi >= TRUNCATE_ABI else ERRNO(errno.EPERM), "truncate"),
    ):
        for name in names.split():
            _add(rules, action, name)
    for name, condition in _allowed_in_part():
        _add(rules, ALLOW, name, condition)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def _add(rules: seccomp.SyscallFilter, action: int, name: str, *conditions: Arg) -> None:
    if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:  # arm64 lacks the old ones
        rules.add_rule(action, name, *conditions)


def _allowed_in_part() -> Iterator[tuple[str, Arg]]:
    # Old Landlock lets a file that is opened for reading be truncated.
    for name, flags in (("open", 1), ("openat", 2)):
        yield name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0)
        yield name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_WRONLY)
        yield name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_RDWR)
    yield "socketpair", Arg(1, MASKED_EQ, 0xF, socket.SOCK_STREAM)  # datagrams can go anywhere
    yield "clone", Arg(0, MASKED_EQ, NAMESPACES_OR_NEW_PARENT, 0)
    yield "prlimit64", Arg(0, EQ, 0)
    yield "sched_setaffinity", Arg(0, EQ, 0)
    yield "prctl", Arg(0, EQ, PR_SET_NAME)
    yield "prctl", Arg(0, EQ, PR_GET_NAME)
    for command in FCNTLS.split():
        yield "fcntl", Arg(1, EQ, getattr(fcntl, command))
    for request in IOCTLS.split():
        yield "ioctl", Arg(1, EQ, getattr(termios, request))
