/* The calls that only edit a terminal's settings in memory. */

#include "posix.h"

#include <termios.h>

speed_t cfgetospeed(const struct termios *settings) { return settings->c_cflag & CBAUD; }
speed_t cfgetispeed(const struct termios *settings) { return settings->c_cflag & CBAUD; }
int cfsetspeed(struct termios *settings, speed_t speed) { return speed & ~CBAUD ? fail(EINVAL) : (settings->c_cflag = (settings->c_cflag & ~CBAUD) | speed, 0); }
int cfsetospeed(struct termios *settings, speed_t speed) { return cfsetspeed(settings, speed); }
int cfsetispeed(struct termios *settings, speed_t speed) { return speed ? cfsetspeed(settings, speed) : 0; }

void cfmakeraw(struct termios *settings) {
    settings->c_iflag = settings->c_oflag = settings->c_lflag = 0;
    settings->c_cflag = (settings->c_cflag & ~(CSIZE | PARENB)) | CS8;
    settings->c_cc[VMIN] = 1, settings->c_cc[VTIME] = 0;
}
