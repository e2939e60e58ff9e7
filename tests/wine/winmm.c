/* WinMM with loopMIDI's cables, for the real RtMidi to call.

   Each line of the file that CABLES names is a cable: a UDP port on loopback, then a name. Port 0 means that another
   program holds it. A packet is one short message, and one of zeros asks to hear the cable. The outputs start with a
   synthesiser, as on Windows, so that a cable's index differs by direction. */
#define _WINMM_
#include <winsock2.h>
#include <windows.h>
#include <mmsystem.h>
#include <stdio.h>

#define EXPORT __declspec(dllexport) MMRESULT WINAPI
#define MOST_CABLES 16

typedef void(CALLBACK *Callback)(HMIDIIN, UINT, DWORD_PTR, DWORD_PTR, DWORD_PTR);
typedef struct { int port; char name[MAXPNAMELEN]; } Cable;
typedef struct { int port; SOCKET socket; HANDLE thread; Callback callback; DWORD_PTR instance; volatile BOOL closed; } End;

static UINT list(Cable *cables, BOOL outputs) {
    UINT count = 0;
    if (outputs) cables[count++] = (Cable){0, "Microsoft GS Wavetable Synth"};
    FILE *file = getenv("CABLES") ? fopen(getenv("CABLES"), "r") : NULL;
    if (!file) return count;
    while (count < MOST_CABLES && fscanf(file, "%d %31[^\n]", &cables[count].port, cables[count].name) == 2) count++;
    fclose(file);
    return count;
}

static BOOL is_plugged(End *end) {
    Cable cables[MOST_CABLES];
    for (UINT count = list(cables, FALSE); count--;)
        if (cables[count].port == end->port) return TRUE;
    return FALSE;
}

static MMRESULT name_of(UINT_PTR index, BOOL output, char *name) {
    Cable cables[MOST_CABLES];
    name[0] = 0;
    if (index >= list(cables, output)) return MMSYSERR_BADDEVICEID;
    strcpy(name, cables[index].name);
    return MMSYSERR_NOERROR;
}

static MMRESULT open_end(End **end, UINT index, BOOL output, DWORD_PTR callback, DWORD_PTR instance) {
    Cable cables[MOST_CABLES];
    WSADATA version;
    if (index >= list(cables, output)) return MMSYSERR_BADDEVICEID;
    if (!cables[index].port) return MMSYSERR_ALLOCATED;
    WSAStartup(MAKEWORD(2, 2), &version);
    *end = malloc(sizeof(End));
    **end = (End){cables[index].port, socket(AF_INET, SOCK_DGRAM, 0), NULL, (Callback)callback, instance, FALSE};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    bind((*end)->socket, (struct sockaddr *)&address, sizeof address);
    address.sin_port = htons((*end)->port);
    return connect((*end)->socket, (struct sockaddr *)&address, sizeof address) ? MMSYSERR_ERROR : MMSYSERR_NOERROR;
}

/* It waits for a callback that is under way, and crashes on a handle that was closed before. */
static MMRESULT close_end(End *end) {
    end->closed = TRUE;
    if (end->thread) WaitForSingleObject(end->thread, INFINITE);
    closesocket(end->socket);
    free(end);
    return MMSYSERR_NOERROR;
}

static MMRESULT transmit(End *end, DWORD message) {
    if (!is_plugged(end)) return MMSYSERR_NODRIVER;
    send(end->socket, (char *)&message, sizeof message, 0);
    return MMSYSERR_NOERROR;
}

static DWORD WINAPI receive(void *own) {
    End *end = own;
    while (!end->closed) {
        fd_set readable = {1, {end->socket}};
        DWORD message;
        if (select(0, &readable, NULL, NULL, &(struct timeval){0, 50000}) > 0 &&
            recv(end->socket, (char *)&message, sizeof message, 0) == sizeof message)
            end->callback((HMIDIIN)end, MIM_DATA, end->instance, message, GetTickCount());
    }
    return 0;
}

EXPORT midiInGetNumDevs(void) { return list((Cable[MOST_CABLES]){}, FALSE); }
EXPORT midiInGetDevCapsA(UINT_PTR index, MIDIINCAPSA *caps, UINT size) { return name_of(index, FALSE, caps->szPname); }
EXPORT midiInOpen(HMIDIIN *end, UINT index, DWORD_PTR callback, DWORD_PTR instance, DWORD flags) {
    return open_end((End **)end, index, FALSE, callback, instance);
}
EXPORT midiInStart(HMIDIIN end) {
    ((End *)end)->thread = CreateThread(NULL, 0, receive, end, 0, NULL);
    return transmit((End *)end, 0);
}
EXPORT midiInUnprepareHeader(HMIDIIN end, MIDIHDR *header, UINT size) {
    return is_plugged((End *)end) ? MMSYSERR_NOERROR : MMSYSERR_NODRIVER;
}
EXPORT midiInClose(HMIDIIN end) { return close_end((End *)end); }

EXPORT midiOutGetNumDevs(void) { return list((Cable[MOST_CABLES]){}, TRUE); }
EXPORT midiOutGetDevCapsA(UINT_PTR index, MIDIOUTCAPSA *caps, UINT size) { return name_of(index, TRUE, caps->szPname); }
EXPORT midiOutOpen(HMIDIOUT *end, UINT index, DWORD_PTR callback, DWORD_PTR instance, DWORD flags) {
    return open_end((End **)end, index, TRUE, 0, 0);
}
EXPORT midiOutShortMsg(HMIDIOUT end, DWORD message) { return transmit((End *)end, message); }
EXPORT midiOutClose(HMIDIOUT end) { return close_end((End *)end); }

/* These must exist, and have nothing to do: the cables carry no System Exclusive. */
EXPORT midiInPrepareHeader(HMIDIIN end, MIDIHDR *header, UINT size) { return MMSYSERR_NOERROR; }
EXPORT midiInAddBuffer(HMIDIIN end, MIDIHDR *header, UINT size) { return MMSYSERR_NOERROR; }
EXPORT midiInReset(HMIDIIN end) { return MMSYSERR_NOERROR; }
EXPORT midiInStop(HMIDIIN end) { return MMSYSERR_NOERROR; }
EXPORT midiOutPrepareHeader(HMIDIOUT end, MIDIHDR *header, UINT size) { return MMSYSERR_NOTSUPPORTED; }
EXPORT midiOutUnprepareHeader(HMIDIOUT end, MIDIHDR *header, UINT size) { return MMSYSERR_NOTSUPPORTED; }
EXPORT midiOutLongMsg(HMIDIOUT end, MIDIHDR *header, UINT size) { return MMSYSERR_NOTSUPPORTED; }
EXPORT timeBeginPeriod(UINT milliseconds) { return TIMERR_NOERROR; }
