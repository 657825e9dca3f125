# make [TARGET=cpu] && ./standardize
# If Ingot is not installed system-wide, name its lib/pkgconfig in PKG_CONFIG_PATH.
TARGET = cuda
INGOT := $(shell pkg-config --variable=ingot ingot)
LIBDIR := $(shell pkg-config --variable=libdir ingot)

standardize: main.c out/librows.a
	$(CC) -std=c99 $(CFLAGS) -Iout $^ $(shell pkg-config --cflags --libs ingot) -Wl,-rpath,$(LIBDIR) -o $@

out/librows.a: rows.ingot
	$(INGOT) compile $< -o out --target $(TARGET)
