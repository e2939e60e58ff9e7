"""Does to the process with this id what Windows does when its console is closed. It runs under Wine."""

import ctypes
import sys
from ctypes import wintypes

ALL_ACCESS, CLOSE_EVENT, INFINITE = 0x1FFFFF, 2, -1

kernel32 = ctypes.windll.kernel32
kernel32.OpenProcess.restype = kernel32.CreateRemoteThread.restype = wintypes.HANDLE
process = wintypes.HANDLE(kernel32.OpenProcess(ALL_ACCESS, False, int(sys.argv[1])))
call_handlers = ctypes.windll.kernelbase.CtrlRoutine
thread = kernel32.CreateRemoteThread(process, None, None, call_handlers, ctypes.c_void_p(CLOSE_EVENT), 0, None)
assert thread
kernel32.WaitForSingleObject(wintypes.HANDLE(thread), INFINITE)
kernel32.TerminateProcess(process, 1)
