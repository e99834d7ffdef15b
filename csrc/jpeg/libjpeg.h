#pragma once

// libjpeg's header needs these first.
#include <cstddef>
#include <cstdio>

#include <jpeglib.h>

#include <jerror.h>
