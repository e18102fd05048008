// The addon imports Node's functions from node.exe, at their first use. A program that embeds Node,
// as Electron does, has another name, so the loader is given the program itself.
#ifdef _WIN32
#include <uv.h>

#include <delayimp.h>

#include <cstring>

namespace {

FARPROC WINAPI find_node(unsigned event, PDelayLoadInfo import) {
  return event == dliNotePreLoadLibrary && _stricmp(import->szDll, "node.exe") == 0
             ? reinterpret_cast<FARPROC>(::GetModuleHandleW(nullptr))
             : nullptr;
}

} // namespace

PfnDliHook __pfnDliNotifyHook2 = find_node; // NOLINT(bugprone-reserved-identifier): the linker's
#endif
