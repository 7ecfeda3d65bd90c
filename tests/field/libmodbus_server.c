/* A Modbus server from elsewhere: `server tcp PORT` or `server rtu PATH`. It prints a line when it is ready. */
#include <modbus/modbus.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    int tcp = !strcmp(argv[1], "tcp");
    modbus_t *bus = tcp ? modbus_new_tcp("127.0.0.1", atoi(argv[2])) : modbus_new_rtu(argv[2], 9600, 'N', 8, 1);
    modbus_mapping_t *map = modbus_mapping_new(16, 16, 16, 116);
    modbus_set_slave(bus, 1);

    map->tab_input_registers[0] = (uint16_t)-15;
    map->tab_input_registers[1] = 480;
    modbus_set_float(4.25f, map->tab_input_registers + 2); /* the low word first */
    map->tab_input_registers[4] = 555;
    for (int module = 0; module < 16; module++) map->tab_input_registers[100 + module] = 250 + module;
    map->tab_input_bits[0] = 1;

    int listener = tcp ? modbus_tcp_listen(bus, 1) : modbus_connect(bus);
    if (listener < 0) return 1;
    puts("ready");
    fflush(stdout);
    for (;;) {
        uint8_t request[MODBUS_MAX_ADU_LENGTH];
        int length;
        if (tcp && modbus_tcp_accept(bus, &listener) < 0) return 1;
        while ((length = modbus_receive(bus, request)) >= 0)
            if (length) modbus_reply(bus, request, length, map);
        if (!tcp) return 1;
        modbus_close(bus);
    }
}
