<?xml version="1.0" encoding="UTF-8"?>
<!-- Needs Java. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>${platform}</id>
  <componentDescriptors>
    <componentDescriptor>parts/program.xml</componentDescriptor>
    <componentDescriptor>parts/libtorch.xml</componentDescriptor>
  </componentDescriptors>
</assembly>
